#pragma once

// A disk that fills up, fails, and keeps any part of what was not synced; and a process that dies at any step on it.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <kurier/detail/spool/disk.hpp>

#include "failing_new.hpp"
#include "world.hpp"

namespace sim {

/// What outlasts a process.
class machine {
public:
    static constexpr std::size_t page_bytes = 512;

    struct inode {
        std::vector<std::byte> cached;
        std::vector<std::byte> durable;
        std::set<std::size_t> passed_over;        ///< Pages that a sync has failed on, and that no later one writes.
        std::optional<std::uint64_t> unreadable;  ///< Until it is written.

        void write_back(std::size_t page, std::size_t size = page_bytes) {
            const std::size_t begin = page * page_bytes;
            if (begin >= cached.size() || passed_over.contains(page)) return;
            const std::size_t end = std::min(begin + size, cached.size());
            durable.resize(std::max(durable.size(), end));
            std::copy_n(&cached[begin], end - begin, &durable[begin]);
        }

        bool is_dirty(std::size_t page) const {
            const std::size_t begin = page * page_bytes;
            const std::size_t end = std::min(begin + page_bytes, cached.size());
            return end > durable.size() || !std::equal(&cached[begin], cached.data() + end, &durable[begin]);
        }

        std::size_t pages() const { return (cached.size() + page_bytes - 1) / page_bytes; }
    };

    using directory = std::map<std::string, std::shared_ptr<inode>>;

    explicit machine(world& in) : world_(in), dice_(in.dice) {}

    directory files;
    directory durable_files;
    std::uint64_t boots = 0;
    std::uint64_t limit_bytes = UINT64_MAX;  ///< What others leave of the disk.

    std::uint64_t used_bytes() const {
        std::uint64_t sum = 0;
        for (const auto& [name, file] : files) sum += file->cached.size();
        return sum;
    }

    /// As the system does now and then, in no order.
    void write_some_back() {
        const int share = dice_.one_of({0, 10, 50, 90});
        for (const auto& [name, file] : files) {
            for (std::size_t page = 0; share > 0 && page < file->pages(); ++page) {
                if (file->is_dirty(page) && dice_.percent(share))
                    file->write_back(page, dice_.percent(5) ? dice_.between<std::size_t>(1, page_bytes) : page_bytes);
            }
        }
    }

    void cut_power() {
        world_.note("power cut");
        write_some_back();
        directory after = durable_files;
        std::erase_if(after, [&](const auto& entry) { return !files.contains(entry.first) && dice_.percent(50); });
        for (const auto& [name, file] : files) {
            if (dice_.percent(50)) after[name] = file;
        }
        for (const auto& [name, file] : after) {
            if (dice_.percent(50)) file->durable.resize(file->cached.size());
            file->cached = file->durable;
            file->passed_over.clear();
        }
        files = durable_files = after;
        ++boots;
    }

    void spoil_block() {
        const auto [name, file] = dice_.among(files);
        if (!name.starts_with("log-") || file->cached.empty()) return;
        world_.note("block unreadable", name);
        file->unreadable = dice_.between<std::uint64_t>(0, file->cached.size() - 1);
    }

    /// Returns whether it has cut a file short, which may take any number of records.
    bool damage() {
        const auto [name, file] = dice_.among(files);
        std::vector<std::byte>& content = file->cached;
        const auto last =
            std::find_if(content.rbegin(), content.rend(), [](std::byte each) { return each != std::byte{}; });
        const auto filled = static_cast<std::size_t>(content.rend() - last);
        if (filled == 0) return false;
        const auto place =
            dice_.between<std::size_t>(0, dice_.percent(10) ? std::min<std::size_t>(filled - 1, 40) : filled - 1);
        const bool cuts = dice_.percent(30);
        world_.note(cuts ? "file cut short" : "byte flipped", name, place);
        if (cuts) {
            content.resize(place);
        } else {
            content[place] ^= static_cast<std::byte>(dice_.between(1, 255));
        }
        return cuts;
    }

private:
    world& world_;
    chance& dice_;
};

/// One process's way to the machine.
class mortal_disk final : public kurier::detail::disk {
public:
    mortal_disk(world& in, machine& on, int failure_per_mille, std::function<void()> on_death)
        : world_(in), machine_(on), failure_per_mille_(failure_per_mille), on_death_(std::move(on_death)) {
        boot = std::to_string(on.boots);
    }

    std::string boot;

    bool dead() const { return dead_; }
    void die_after(int steps) { steps_left_ = steps; }

    void die() {
        if (!std::exchange(dead_, true)) on_death_();
    }

    std::vector<std::string> list() override {
        std::vector<std::string> names;
        step("list", "", [&](bool /*whole*/) {
            for (const auto& [name, node] : machine_.files) names.push_back(name);
        });
        return names;
    }

    std::unique_ptr<kurier::detail::disk_file> open(const std::string& name) override {
        std::unique_ptr<file> opened;
        step("open", name, [&](bool /*whole*/) {
            if (machine_.files.contains(name)) opened = std::make_unique<file>(*this, name);
        });
        return opened;
    }

    std::unique_ptr<kurier::detail::disk_file> open_or_create(const std::string& name) override {
        step("create", name, [&](bool whole) {
            if (whole || world_.dice.percent(50)) machine_.files.try_emplace(name, std::make_shared<machine::inode>());
        });
        return open(name);
    }

    void remove(const std::string& name) override {
        step("remove", name, [&](bool whole) {
            if (whole || world_.dice.percent(50)) machine_.files.erase(name);
        });
    }

    void sync() override {
        step("sync names", "", [&](bool whole) {
            if (whole) machine_.durable_files = machine_.files;
        });
    }

    std::uint64_t capacity_bytes() override { return UINT64_MAX; }
    std::string boot_id() override { return boot; }
    std::string path_of(std::string_view name) const override { return std::string{name}; }

private:
    class file final : public kurier::detail::disk_file {
    public:
        file(mortal_disk& on, const std::string& name) : disk_(on), name_(name), node_(on.machine_.files.at(name)) {}

        std::uint64_t size() override { return node_->cached.size(); }

        void read(std::uint64_t offset, std::span<std::byte> out) override {
            disk_.step("read", name_, [&](bool /*whole*/) {
                if (node_->unreadable >= offset && node_->unreadable < offset + out.size())
                    throw kurier::detail::spool_error{{kurier::errc::disk_failed}, true};
                std::ranges::fill(out, std::byte{});
                if (offset < size())
                    std::copy_n(&node_->cached[offset], std::min(out.size(), size() - offset), out.data());
            });
        }

        void write(std::uint64_t offset, std::span<const std::byte> given) override {
            disk_.step("write", name_, [&](bool whole) {
                const std::size_t meant =
                    whole ? given.size() : disk_.world_.dice.between<std::size_t>(0, given.size());
                const bool fits = grow(offset + meant);
                const std::size_t done = std::min<std::size_t>(meant, size() - std::min(size(), offset));
                if (node_->unreadable >= offset && node_->unreadable < offset + done) node_->unreadable.reset();
                if (done > 0) std::copy_n(given.data(), done, &node_->cached[offset]);
                std::erase_if(node_->passed_over, [&](std::size_t page) {
                    return done > 0 && page >= offset / machine::page_bytes &&
                           page <= (offset + done - 1) / machine::page_bytes;
                });
                if (!fits) disk_.fail(kurier::errc::disk_full);
            });
        }

        void reserve(std::uint64_t size_bytes) override {
            disk_.step("reserve", name_, [&](bool whole) {
                if (!grow(whole ? size_bytes : size_bytes / 2)) disk_.fail(kurier::errc::disk_full);
            });
        }

        void truncate(std::uint64_t size_bytes) override {
            disk_.step("truncate", name_, [&](bool whole) {
                if (whole) node_->cached.resize(size_bytes);
            });
        }

        void sync() override {
            disk_.step("sync", name_, [&](bool whole) {
                if (whole) node_->durable.resize(size());
                for (std::size_t page = 0; page < node_->pages(); ++page) {
                    if (!node_->is_dirty(page)) continue;
                    if (whole || disk_.world_.dice.percent(50)) {
                        node_->write_back(page);
                    } else if (disk_.steps_left_ != 0) {
                        node_->passed_over.insert(page);
                    }
                }
            });
        }

        std::span<std::byte> map() override { return node_->cached; }

    private:
        bool grow(std::uint64_t wanted) {
            const machine& on = disk_.machine_;
            if (wanted <= size()) return true;
            const std::uint64_t free = on.limit_bytes - std::min(on.limit_bytes, on.used_bytes());
            node_->cached.resize(size() + std::min(wanted - size(), free));
            return size() == wanted;
        }

        mortal_disk& disk_;
        const std::string name_;
        const std::shared_ptr<machine::inode> node_;
    };

    [[noreturn]] void fail(kurier::errc error) {
        if (!dead_) world_.note(error == kurier::errc::disk_full ? "disk full" : "disk failed");
        throw kurier::detail::spool_error{kurier::detail::because(error, std::string{"simulated"})};
    }

    // A step that fails, or in which the process dies, does a part of its work.
    template <class Work>
    void step(std::string_view what, const std::string& name, Work work) {
        const own_code outside;
        if (dead_) fail(kurier::errc::disk_failed);
        const bool dies = steps_left_ > 0 && --steps_left_ == 0;
        const bool fails = !world_.calm && world_.dice.between(0, 999) < failure_per_mille_;
        if (what != "read" && what != "open") world_.note(what, name);
        if (dies) die();
        work(!dies && !fails);
        if (dies || fails) fail(kurier::errc::disk_failed);
    }

    world& world_;
    machine& machine_;
    const int failure_per_mille_;
    const std::function<void()> on_death_;
    int steps_left_ = -1;
    bool dead_ = false;
};

}  // namespace sim
