// Needs Boost, C++20 and threads, and no library beyond them.
#include <cstdio>
#include <thread>

#include <kurier/error.hpp>

int main() {
    const std::jthread thread{[] { std::puts(kurier::client_category().name()); }};
}
