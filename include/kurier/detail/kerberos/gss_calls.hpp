#pragma once

#include <gssapi/gssapi.h>
#include <gssapi/gssapi_ext.h>
#include <gssapi/gssapi_krb5.h>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/kerberos/library.hpp>

// GSSAPI's calls with owners for what they return. They throw `library_error`.
namespace kurier::detail::kerberos::gss {

template <class Handle, auto Release>
class owner {
public:
    owner() = default;
    owner(owner&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
    owner& operator=(owner&&) = delete;

    ~owner() {
        OM_uint32 minor = 0;
        Release(&minor, &handle_);
    }

    Handle get() const noexcept { return handle_; }
    Handle* place() noexcept { return &handle_; }

private:
    Handle handle_{};
};

inline void delete_context(OM_uint32* minor, gss_ctx_id_t* context) noexcept {
    gss_delete_sec_context(minor, context, GSS_C_NO_BUFFER);
}

using buffer = owner<gss_buffer_desc, gss_release_buffer>;
using name = owner<gss_name_t, gss_release_name>;
using credential = owner<gss_cred_id_t, gss_release_cred>;
using context = owner<gss_ctx_id_t, delete_context>;

inline std::string text_of(const buffer& bytes) { return {static_cast<char*>(bytes.get().value), bytes.get().length}; }

inline gss_buffer_desc view_of(std::string_view text) noexcept { return {text.size(), const_cast<char*>(text.data())}; }

/// Makes a call, whose first parameter is the minor status, and returns the major one.
template <class Function, class... Arguments>
OM_uint32 call(Function function, Arguments... arguments) {
    OM_uint32 minor = 0;
    const OM_uint32 major = function(&minor, arguments...);
    if (GSS_ERROR(major) == 0) return major;

    buffer words;
    OM_uint32 ignored = 0;
    OM_uint32 position = 0;
    gss_display_status(&ignored, minor != 0 ? minor : major, minor != 0 ? GSS_C_MECH_CODE : GSS_C_GSS_CODE,
                       gss_mech_krb5, &position, words.place());
    throw library_error{static_cast<std::int32_t>(minor), text_of(words)};
}

/// No name if `text` is empty.
inline name import_name(std::string_view text, gss_OID type) {
    name made;
    gss_buffer_desc given = view_of(text);
    if (!text.empty()) call(gss_import_name, &given, type, made.place());
    return made;
}

/// Where credentials are, such as {"ccache", "FILE:x"}. An empty value leaves the library's default.
using places = std::initializer_list<gss_key_value_element_desc>;

struct acquired {
    credential handle{};
    OM_uint32 seconds_left = 0;
};

inline acquired acquire(const std::string& principal, places from, gss_cred_usage_t usage = GSS_C_INITIATE,
                        gss_OID mechanism = gss_mech_krb5) {
    std::vector<gss_key_value_element_desc> elements{from};
    std::erase_if(elements, [](const auto& element) { return *element.value == '\0'; });
    const gss_key_value_set_desc store{static_cast<OM_uint32>(elements.size()), elements.data()};
    gss_OID_set_desc mechanisms{1, mechanism};
    const name who = import_name(principal, GSS_KRB5_NT_PRINCIPAL_NAME);

    acquired made;
    call(gss_acquire_cred_from, who.get(), GSS_C_INDEFINITE, &mechanisms, usage,
         elements.empty() ? GSS_C_NO_CRED_STORE : &store, made.handle.place(), nullptr, &made.seconds_left);
    return made;
}

/// Empty if the ticket has ended by this machine's clock. The library then fails, and leaks a name that it is asked
/// for.
inline std::string principal_of(const credential& held) {
    OM_uint32 minor = 0;
    OM_uint32 seconds_left = 0;
    gss_inquire_cred(&minor, held.get(), nullptr, &seconds_left, nullptr, nullptr);
    if (seconds_left <= 1) return {};

    name who;
    call(gss_inquire_cred, held.get(), who.place(), nullptr, nullptr, nullptr);
    buffer text;
    call(gss_display_name, who.get(), text.place(), nullptr);
    return text_of(text);
}

/// Replaces all that the cache holds.
inline void store(const credential& held, const std::string& cache, gss_OID mechanism = gss_mech_krb5) {
    gss_key_value_element_desc element{"ccache", cache.c_str()};
    const gss_key_value_set_desc into{1, &element};
    call(gss_store_cred_into, held.get(), GSS_C_INITIATE, mechanism, 1U, 0U, &into, nullptr, nullptr);
}

/// The bytes hold the tickets themselves only if those are in a MEMORY cache.
inline std::string export_credential(const credential& held) {
    buffer bytes;
    call(gss_export_cred, held.get(), bytes.place());
    return text_of(bytes);
}

/// It has a MEMORY cache of its own, which ends with it.
inline credential import_credential(std::string_view bytes) {
    credential made;
    gss_buffer_desc given = view_of(bytes);
    call(gss_import_cred, &given, made.place());
    return made;
}

}  // namespace kurier::detail::kerberos::gss
