// Chooses among the targets, by arguments that libFuzzer leaves alone:
//   --list                         prints their names
//   --target=NAME --seeds=FOLDER   writes a target's seeds
//   --target=NAME ...              fuzzes, as libFuzzer's own arguments say

#include <cstdint>
#include <fstream>
#include <iostream>
#include <string_view>

#include "target.hpp"

namespace fuzz {
namespace {

const target* chosen = nullptr;

std::string option(std::span<char* const> arguments, std::string_view prefix) {
    for (const std::string_view argument : arguments) {
        if (argument.starts_with(prefix)) return std::string{argument.substr(prefix.size())};
    }
    return {};
}

void write_seeds(const std::string& folder) {
    int number = 0;
    for (const auto& seed : chosen->seeds()) {
        std::ofstream file{folder + "/seed-" + std::to_string(++number), std::ios::binary};
        file.write(reinterpret_cast<const char*>(seed.data()), std::ssize(seed));
        require(file.good(), "the seeds can be written");
    }
}

[[noreturn]] void list_targets(int status) {
    for (const auto& [name, each] : target::all()) std::cout << name << '\n';
    std::cout.flush();
    std::_Exit(status);
}

}  // namespace
}  // namespace fuzz

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is libFuzzer's.
extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
    const std::span<char* const> arguments{*words, static_cast<std::size_t>(*count)};
    const auto found = fuzz::target::all().find(fuzz::option(arguments, "--target="));
    if (found == fuzz::target::all().end()) fuzz::list_targets(arguments.back() == std::string_view{"--list"} ? 0 : 2);
    fuzz::chosen = found->second;
    if (const std::string folder = fuzz::option(arguments, "--seeds="); !folder.empty()) {
        fuzz::write_seeds(folder);
        std::_Exit(0);
    }
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    fuzz::chosen->run(std::as_bytes(std::span{data, size}));
    return 0;
}
