#pragma once

#include <algorithm>
#include <array>
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/buffer.hpp>
#include <boost/asio/post.hpp>

#include <kurier/detail/asio/stream.hpp>
#include <kurier/detail/util/invoke_noexcept.hpp>

namespace kurier::detail {

class tcp_stream final : public stream {
public:
    explicit tcp_stream(const asio::any_io_executor& executor) : socket_(executor) {}

    asio::ip::tcp::socket& socket() noexcept override { return socket_; }

    void handshake(const std::string& /*host*/, listener to) override {
        asio::post(socket_.get_executor(), [to = std::move(to)] { to->on_handshake({}); });
    }

    void read_some(std::span<std::byte> into, listener to) override {
        socket_.async_read_some(asio::buffer(into.data(), into.size()),
                                [to = std::move(to)](error_code error, std::size_t size) { to->on_read(error, size); });
    }

    // Not asio::async_write, which gives the kernel at most 64 KiB and 16 pieces at a time.
    void write(std::span<const byte_span> pieces, listener to) override {
        unwritten_ = pieces;
        written_of_first_ = 0;
        write_some(std::move(to));
    }

    std::size_t unwritten_bytes() const noexcept override {
        std::size_t size = 0;
        for (const byte_span piece : unwritten_) size += piece.size();
        return size - written_of_first_;
    }

private:
    void write_some(listener to) {
        const std::size_t count = std::min(unwritten_.size(), window_.size());
        for (std::size_t i = 0; i < count; ++i) window_[i] = {unwritten_[i].data(), unwritten_[i].size()};
        window_[0] += written_of_first_;
        socket_.async_write_some(std::span<const asio::const_buffer>{window_.data(), count},
                                 [this, to = std::move(to)](error_code error, std::size_t size) mutable {
                                     consume(size);
                                     if (error || unwritten_.empty()) {
                                         to->on_write(error);
                                         return;
                                     }
                                     if (!invoke_noexcept([&] { write_some(to); }))
                                         to->on_write(asio::error::no_memory);
                                 });
    }

    void consume(std::size_t size) noexcept {
        written_of_first_ += size;
        while (!unwritten_.empty() && written_of_first_ >= unwritten_.front().size()) {
            written_of_first_ -= unwritten_.front().size();
            unwritten_ = unwritten_.subspan(1);
        }
    }

    asio::ip::tcp::socket socket_;
    std::array<asio::const_buffer, 64> window_{};
    std::span<const byte_span> unwritten_;
    std::size_t written_of_first_ = 0;
};

}  // namespace kurier::detail
