#pragma once

#include <curl/curl.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <ctime>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>

#include <kurier/detail/config/text.hpp>
#include <kurier/detail/http/curl_tls_exit.hpp>
#include <kurier/detail/http/http_client.hpp>
#include <kurier/detail/http/url.hpp>
#include <kurier/detail/util/failure.hpp>
#include <kurier/detail/util/invoke_noexcept.hpp>
#include <kurier/version.hpp>

static_assert(LIBCURL_VERSION_NUM >= 0x074d00, "kurier needs libcurl 7.77 or later");

namespace kurier::detail {

/// One request through libcurl.
class curl_transfer {
public:
    curl_transfer(const http_request& request, const std::atomic<bool>& cancelled)
        : request_(request), cancelled_(cancelled) {
        if (!easy_) throw std::bad_alloc{};
        aim();
        secure();
        compose();
        listen();
    }

    http_reply run() {
        const CURLcode result = curl_easy_perform(easy_.get());
        const std::string where = shown_url(request_.url);
        if (too_large_) {
            throw service_error{where + " answered with more than " + std::to_string(request_.max_reply_bytes) +
                                " bytes"};
        }
        if (result != CURLE_OK) {
            const std::string words = printable(error_[0] != '\0' ? error_ : curl_easy_strerror(result));
            throw service_error{"the request to " + where + " failed: " + words, !is_about_certificates(result)};
        }
        long status = 0;
        curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
        reply_.status = static_cast<int>(status);
        return std::move(reply_);
    }

private:
    static bool is_about_certificates(CURLcode result) noexcept {
        return result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CERTPROBLEM ||
               result == CURLE_SSL_CACERT_BADFILE;
    }

    template <class Value>
    void set(CURLoption option, Value value) {
        const CURLcode result = curl_easy_setopt(easy_.get(), option, value);
        if (result != CURLE_OK)
            throw service_error{std::string{"libcurl refused an option: "} + curl_easy_strerror(result)};
    }

    void set_blob(CURLoption option, std::string bytes) {
        curl_blob blob{bytes.data(), bytes.size(), CURL_BLOB_COPY};
        set(option, &blob);
    }

    void aim() {
        const std::optional<url> target = url::parse(request_.url);
        if (!target) throw service_error{"the address of a service is not an http or https URL"};
        set(CURLOPT_URL, request_.url.c_str());
        // A proxy would read a plain request, secrets and all. It also has another loopback, and another instance.
        if (target->scheme == "http" || target->is_loopback()) set(CURLOPT_PROXY, "");
        set(CURLOPT_NOSIGNAL, 1L);
        set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(request_.connect_timeout.count()));
        set(CURLOPT_TIMEOUT_MS, static_cast<long>(request_.timeout.count()));
    }

    void secure() {
        const https_credentials& tls = request_.tls;
        if (!tls.ca_pem.empty() || !tls.ca_directory.empty()) {
            set(CURLOPT_CAINFO, static_cast<const char*>(nullptr));
            set(CURLOPT_CAPATH, tls.ca_directory.empty() ? nullptr : tls.ca_directory.c_str());
        }
        if (!tls.ca_pem.empty()) set_blob(CURLOPT_CAINFO_BLOB, tls.ca_pem);
        if (!tls.identity_pem.empty()) {
            set_blob(CURLOPT_SSLCERT_BLOB, tls.identity_pem);
            set_blob(CURLOPT_SSLKEY_BLOB, tls.identity_pem);
            set(CURLOPT_KEYPASSWD, tls.key_password.c_str());
        }
        if (!tls.verify_certificate) set(CURLOPT_SSL_VERIFYPEER, 0L);
        if (!tls.verify_certificate || !tls.verify_host) set(CURLOPT_SSL_VERIFYHOST, 0L);
    }

    void add_header(const std::string& line) {
        curl_slist* longer = curl_slist_append(headers_.get(), line.c_str());
        if (longer == nullptr) throw std::bad_alloc{};
        if (!headers_) headers_.reset(longer);
    }

    void compose() {
        const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7f; };
        for (const auto& [name, value] : request_.headers) {
            if (std::any_of(value.begin(), value.end(), is_control)) {
                throw service_error{"the value for the header " + name + " has a line break or a control character"};
            }
            add_header(settings::join({name, ": ", value}));
        }
        add_header("Expect:");
        set(CURLOPT_HTTPHEADER, headers_.get());
        set(CURLOPT_USERAGENT, settings::join({"kurier/", kurier::version}).c_str());
        if (request_.basic) {
            set(CURLOPT_USERNAME, request_.basic->user.c_str());
            set(CURLOPT_PASSWORD, request_.basic->password.c_str());
        }
        if (request_.method == "GET") return;
        set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
        set(CURLOPT_POSTFIELDSIZE, static_cast<long>(request_.body.size()));
        set(CURLOPT_POSTFIELDS, request_.body.c_str());
    }

    void listen() {
        set(CURLOPT_ERRORBUFFER, &error_[0]);
        set(CURLOPT_WRITEFUNCTION, &on_body);
        set(CURLOPT_WRITEDATA, this);
        set(CURLOPT_HEADERFUNCTION, &on_header);
        set(CURLOPT_HEADERDATA, this);
        set(CURLOPT_XFERINFOFUNCTION, &on_progress);
        set(CURLOPT_XFERINFODATA, this);
        set(CURLOPT_NOPROGRESS, 0L);
    }

    /// Headers count too. Taking less than was offered ends the transfer.
    template <class Keep>
    std::size_t take(std::size_t size, Keep keep) noexcept {
        received_ += size;
        too_large_ = received_ > request_.max_reply_bytes;
        return !too_large_ && invoke_noexcept(keep) ? size : 0;
    }

    static std::size_t on_body(char* bytes, std::size_t /*one*/, std::size_t size, void* transfer) noexcept {
        auto& self = *static_cast<curl_transfer*>(transfer);
        return self.take(size, [&] { self.reply_.body.append(bytes, size); });
    }

    static std::size_t on_header(char* bytes, std::size_t /*one*/, std::size_t size, void* transfer) noexcept {
        auto& self = *static_cast<curl_transfer*>(transfer);
        return self.take(size, [&] {
            constexpr std::string_view name = "date:";
            const std::string line{bytes, size};
            if (!settings::lower_case(line).starts_with(name)) return;
            const std::time_t seconds = curl_getdate(line.substr(name.size()).c_str(), nullptr);
            if (seconds > 0) self.reply_.date = timestamp{std::chrono::seconds{seconds}};
        });
    }

    static int on_progress(void* transfer, curl_off_t, curl_off_t, curl_off_t, curl_off_t) noexcept {
        return static_cast<curl_transfer*>(transfer)->cancelled_ ? 1 : 0;
    }

    const http_request& request_;
    const std::atomic<bool>& cancelled_;
    http_reply reply_;
    std::size_t received_ = 0;
    bool too_large_ = false;
    char error_[CURL_ERROR_SIZE] = {};
    std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
    std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_{curl_easy_init(), curl_easy_cleanup};
};

class curl_client final : public http_client {
public:
    /// libcurl is never cleaned up, since the program may use it too.
    curl_client() {
        static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
        if (started != CURLE_OK)
            throw service_error{std::string{"libcurl cannot start: "} + curl_easy_strerror(started)};
    }

    http_reply send(const http_request& request) override {
        if (cancelled_) throw service_error{"the producer has closed"};
        return curl_transfer{request, cancelled_}.run();
    }

    /// Ends what is under way within about a second, and sends nothing more. Any thread may call it.
    void cancel() noexcept { cancelled_ = true; }

private:
    std::atomic<bool> cancelled_ = false;
};

}  // namespace kurier::detail
