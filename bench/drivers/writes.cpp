// The floor of a spool: writes as many bytes as a workload's keys and values have to one file in `directory`, 1 MiB at
// a time, and syncs once at the end. The pieces are made beforehand.

#include <fcntl.h>

#include "measure.hpp"
#include "socket.hpp"

namespace {

constexpr std::size_t piece_bytes = std::size_t{1} << 20;
constexpr std::size_t piece_count = 4;  // As much as the values take before they repeat.

void write_all(int file, std::string_view bytes) {
    while (!bytes.empty()) {
        const int written = bench::checked(static_cast<int>(write(file, bytes.data(), bytes.size())), "write");
        bytes.remove_prefix(static_cast<std::size_t>(written));
    }
}

void drive(const bench::arguments& args) {
    const bench::record_source source{args};
    const std::size_t record_bytes = source.key(0).size() + source.value(0).size();
    std::string pieces;
    for (std::size_t i = 0; pieces.size() < piece_count * piece_bytes; ++i)
        pieces.append(source.key(i)).append(source.value(i));

    const std::string path = args.text("directory") + "/plain";
    const int file = bench::checked(creat(path.c_str(), 0600), "creat");
    const auto pass = [&](std::size_t count) {
        const std::size_t total = count * record_bytes;
        for (std::size_t at = 0; at < total; at += piece_bytes) {
            const std::size_t size = std::min(piece_bytes, total - at);
            write_all(file, std::string_view{pieces}.substr(at % (piece_count * piece_bytes), size));
        }
        bench::checked(fdatasync(file), "fdatasync");
        bench::acknowledged += count;
    };
    bench::measure(args, pass, [] { return ""; });
    bench::checked(close(file), "close");
}

}  // namespace

int main(int count, char** words) { return bench::guarded_main(count, words, drive); }
