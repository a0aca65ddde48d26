// Gives the name "two.test" two addresses on loopback, 127.0.0.2 and then 127.0.0.1.

#include <dlfcn.h>
#include <netdb.h>

#include <string_view>

// NOLINTNEXTLINE(*-inconsistent-declaration-parameter-name)
extern "C" int getaddrinfo(const char* host, const char* port, const addrinfo* hints, addrinfo** found) {
    const auto real = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
    if (host == nullptr || std::string_view{host} != "two.test") return real(host, port, hints, found);
    if ((hints->ai_flags & AI_NUMERICHOST) != 0) return EAI_NONAME;
    const int error = real("127.0.0.2", port, hints, found);
    return error != 0 ? error : real("127.0.0.1", port, hints, &(*found)->ai_next);
}
