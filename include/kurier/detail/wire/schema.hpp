#pragma once

// A message lists its fields once, in `static void fields(auto& io, auto& self)`, and its tagged fields, which are
// optionals, in `static void tags(auto&& tag, auto& self)`. The reader and the writer below both walk those lists.

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/wire/primitives.hpp>
#include <kurier/detail/wire/reply_budget.hpp>

namespace kurier::detail {

using uuid = std::array<std::byte, 16>;

/// A field of type bytes. A reader borrows them all as `body`; a writer takes them in parts.
struct byte_field {
    byte_span head{};
    byte_span body{};
    std::span<const byte_span> rest{};
};

/// Bytes to send: some held here, and between them large runs that stay where they are.
class frame_buffer {
public:
    void clear() noexcept {
        own_.clear();
        borrowed_.clear();
        borrowed_bytes_ = 0;
    }

    std::size_t size() const noexcept { return own_.size() + borrowed_bytes_; }

    void append(byte_span bytes) { own_.insert(own_.end(), bytes.begin(), bytes.end()); }

    /// `bytes` must outlive the write. A short run is copied, which costs less than one more piece to gather.
    void borrow(byte_span bytes) {
        constexpr std::size_t worth_gathering_bytes = 512;
        if (bytes.size() < worth_gathering_bytes) {
            append(bytes);
            return;
        }
        borrowed_.push_back({own_.size(), bytes});
        borrowed_bytes_ += bytes.size();
    }

    /// A place between frames.
    struct mark {
        std::size_t own_bytes;

        std::size_t borrowed_bytes;
    };

    mark end() const noexcept { return {own_.size(), borrowed_bytes_}; }

    /// Fills in the size that four bytes were left for at `start`.
    void close_frame(const mark& start = {}) noexcept {
        const std::size_t frame_bytes = size() - start.own_bytes - start.borrowed_bytes;
        store_big(own_.data() + start.own_bytes, static_cast<std::int32_t>(frame_bytes - 4));
    }

    void gather(std::vector<byte_span>& pieces) const {
        pieces.clear();
        std::size_t done = 0;
        for (const run& next : borrowed_) {
            pieces.push_back(byte_span{own_}.subspan(done, next.position - done));
            pieces.push_back(next.bytes);
            done = next.position;
        }
        if (done < own_.size()) pieces.push_back(byte_span{own_}.subspan(done));
    }

    std::vector<std::byte> flatten() const {
        std::vector<byte_span> pieces;
        gather(pieces);
        std::vector<std::byte> all;
        all.reserve(size());
        for (const byte_span piece : pieces) all.insert(all.end(), piece.begin(), piece.end());
        return all;
    }

private:
    struct run {
        std::size_t position;
        byte_span bytes;
    };

    std::vector<std::byte> own_;
    std::vector<run> borrowed_;
    std::size_t borrowed_bytes_ = 0;
};

template <class T>
concept has_tags = requires { T::tagged; };

class message_writer {
public:
    message_writer(frame_buffer& out, std::int16_t api_version, bool flexible) noexcept
        : version(api_version), out_(&out), flexible_(flexible) {}

    template <class... Fields>
    void operator()(const Fields&... fields) {
        (write(fields), ...);
    }

    void varint(std::uint64_t value) {
        std::array<std::byte, 10> bytes{};
        out_->append({bytes.data(), store_varint(bytes.data(), value)});
    }

    const std::int16_t version;

private:
    template <class Classic>
    void length(std::int64_t size) {
        if (flexible_) {
            varint(static_cast<std::uint64_t>(size + 1));
        } else {
            write(static_cast<Classic>(size));
        }
    }

    template <class T>
    void write(const T& value) {
        if constexpr (std::is_same_v<T, bool>) {
            write(static_cast<std::int8_t>(value));
        } else if constexpr (std::is_enum_v<T>) {
            write(static_cast<std::underlying_type_t<T>>(value));
        } else if constexpr (std::is_integral_v<T>) {
            std::array<std::byte, sizeof(T)> bytes{};
            store_big(bytes.data(), value);
            out_->append(bytes);
        } else {
            T::fields(*this, value);
            if (flexible_) write_tags(value);
        }
    }

    void write(const uuid& id) { out_->append(id); }

    void write(const std::string& text) {
        length<std::int16_t>(std::ssize(text));
        out_->append(as_bytes(text));
    }

    void write(const std::optional<std::string>& text) {
        if (text) {
            write(*text);
        } else {
            length<std::int16_t>(-1);
        }
    }

    void write(const byte_field& bytes) {
        std::int64_t size = std::ssize(bytes.head) + std::ssize(bytes.body);
        for (const byte_span piece : bytes.rest) size += std::ssize(piece);
        length<std::int32_t>(size);
        out_->append(bytes.head);
        out_->borrow(bytes.body);
        for (const byte_span piece : bytes.rest) out_->borrow(piece);
    }

    template <class T>
    void write(const std::vector<T>& items) {
        length<std::int32_t>(std::ssize(items));
        for (const T& item : items) write(item);
    }

    template <class T>
    void write(const std::optional<std::vector<T>>& items) {
        if (items) {
            write(*items);
        } else {
            length<std::int32_t>(-1);
        }
    }

    template <class T>
    void write_tags(const T& value) {
        if constexpr (has_tags<T>) {
            std::uint64_t count = 0;
            T::tags([&](unsigned, int since, const auto& field) { count += field && version >= since ? 1U : 0U; },
                    value);
            varint(count);
            T::tags(
                [&](unsigned number, int since, const auto& field) {
                    if (!field || version < since) return;
                    frame_buffer content;
                    message_writer{content, version, true}(*field);
                    varint(number);
                    varint(content.size());
                    out_->append(content.flatten());
                },
                value);
        } else {
            varint(0);
        }
    }

    frame_buffer* out_;
    bool flexible_;
};

/// Reads into a message that is new, or was last read at the same version, whose memory it then reuses.
class message_reader {
public:
    message_reader(byte_reader& in, std::int16_t api_version, bool flexible) noexcept
        : version(api_version), in_(&in), budget_(in.rest().size()), flexible_(flexible) {}

    template <class... Fields>
    void operator()(Fields&... fields) {
        (read(fields), ...);
    }

    /// Calls `visit(number, bytes)` for each tagged field.
    template <class Visit>
    void each_tag(Visit visit) {
        for (std::uint64_t count = in_->varint(); count > 0 && in_->ok(); --count) {
            const std::uint64_t number = in_->varint();
            visit(number, in_->take(in_->varint()));
        }
    }

    /// The limit that the message passed, if that is why it could not be read.
    std::string_view problem() const noexcept { return problem_; }

    const std::int16_t version;

private:
    bool refuse(std::string_view problem) noexcept {
        problem_ = problem;
        in_->fail();
        return false;
    }

    template <class Container>
    bool make_room(Container& items, std::size_t count) {
        using item = typename Container::value_type;
        if constexpr (requires { item::limit; }) {
            if (count > item::limit.items) return refuse(item::limit.problem);
        }
        if (budget_.make_room(items, count)) return true;
        return refuse(budget_.problem());
    }

    // Nothing for null. Every item takes a byte or more, so a length beyond the input is refused here.
    template <class Classic>
    std::optional<std::size_t> length() {
        const auto size = flexible_ ? static_cast<std::int64_t>(in_->varint() - 1) : std::int64_t{in_->big<Classic>()};
        if (size == -1) return std::nullopt;
        if (size < 0 || size > std::ssize(in_->rest())) in_->fail();
        return in_->ok() ? static_cast<std::size_t>(size) : 0;
    }

    template <class T>
    void read(T& value) {
        if constexpr (std::is_same_v<T, bool>) {
            value = in_->big<std::int8_t>() != 0;
        } else if constexpr (std::is_enum_v<T>) {
            value = static_cast<T>(in_->big<std::underlying_type_t<T>>());
        } else if constexpr (std::is_integral_v<T>) {
            value = in_->big<T>();
        } else {
            T::fields(*this, value);
            if (flexible_) read_tags(value);
        }
    }

    void read(uuid& id) { std::ranges::copy(in_->take(id.size()), id.begin()); }

    void read(std::string& text) { read_text(text, length<std::int16_t>().value_or(0)); }

    void read(std::optional<std::string>& text) {
        const auto size = length<std::int16_t>();
        text.reset();
        if (size) read_text(text.emplace(), *size);
    }

    void read_text(std::string& text, std::size_t size) {
        if (make_room(text, size)) text = as_text(in_->take(size));
    }

    void read(byte_field& bytes) { bytes = {{}, in_->take(length<std::int32_t>().value_or(0))}; }

    template <class T>
    void read(std::vector<T>& items) {
        read_items(items, length<std::int32_t>().value_or(0));
    }

    template <class T>
    void read(std::optional<std::vector<T>>& items) {
        const auto count = length<std::int32_t>();
        items.reset();
        if (count) read_items(items.emplace(), *count);
    }

    template <class T>
    void read_items(std::vector<T>& items, std::size_t count) {
        if (count == 0 && items.capacity() == 0) return;
        if (!make_room(items, count)) return;
        if (items.size() != count) items.resize(count);
        for (T& item : items) {
            read(item);
            if (!in_->ok()) return;
        }
    }

    template <class T>
    void read_tags(T& value) {
        if constexpr (has_tags<T>) T::tags([](unsigned, int, auto& field) { field.reset(); }, value);
        each_tag([&]([[maybe_unused]] std::uint64_t found, [[maybe_unused]] byte_span content) {
            if constexpr (has_tags<T>) {
                T::tags(
                    [&](unsigned number, int since, auto& field) {
                        if (number == found && version >= since && in_->ok()) this->read_tagged(field, content);
                    },
                    value);
            }
        });
    }

    template <class T>
    [[gnu::noinline]] void read_tagged(std::optional<T>& field, byte_span content) {
        const byte_reader after = std::exchange(*in_, byte_reader{content});
        field = T{};
        read(*field);
        if (in_->ok()) *in_ = after;
    }

    byte_reader* in_;
    reply_budget budget_;
    std::string_view problem_;
    bool flexible_;
};

}  // namespace kurier::detail
