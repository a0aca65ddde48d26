#include "service.hpp"

#include <boost/system/system_error.hpp>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <memory_resource>
#include <stdexcept>
#include <string>

#include <kurier/producer.hpp>
#include <kurier/spool.hpp>

#include "greetings.hpp"
#include "orders.hpp"

namespace {

struct last_partitioner {
    static std::int32_t partition(const kurier::partition_context& record) { return record.partition_count - 1; }
};

struct cents_serializer {
    using value_type = int;

    static kurier::bytes_view serialize(int cents, kurier::send_context& context) {
        return context.copy(std::to_string(cents) + " cents");
    }
};

struct origin_stamp {
    static void on_send(auto& record, kurier::send_context& context) { context.add_header(record, "origin", "shop"); }
};

class watched_memory : public std::pmr::memory_resource {
public:
    bool was_used() const { return was_used_; }

private:
    void* do_allocate(std::size_t size, std::size_t alignment) override {
        was_used_ = true;
        return std::pmr::new_delete_resource()->allocate(size, alignment);
    }

    void do_deallocate(void* block, std::size_t size, std::size_t alignment) override {
        std::pmr::new_delete_resource()->deallocate(block, size, alignment);
    }

    bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

    bool was_used_ = false;
};

struct payment_policies : kurier::default_policies {
    using partitioner = last_partitioner;
    using compressor = verbatim_compressor;
    using allocator = std::pmr::polymorphic_allocator<std::byte>;
    using value_serializer = cents_serializer;
    using interceptors = kurier::interceptor_chain<origin_stamp>;
};

void require_success(kurier::error_code error) {
    if (error) throw boost::system::system_error{error};
}

void send_from_other_files(const kurier::config& config) {
    int delivered = 0;
    kurier::producer producer{config};
    require_success(send_greeting(producer, delivered));
    if (delivered != 1) throw std::runtime_error{"the greeting's callback did not report success"};
    require_success(send_order(producer));
    require_success(producer.flush());
}

void send_with_own_policies(const kurier::config& config) {
    watched_memory memory;
    kurier::basic_producer<payment_policies> producer{config, {.allocator = &memory}};
    require_success(producer.send({.topic = "payments", .value = 250}));
    require_success(producer.flush());
    if (!memory.was_used()) throw std::runtime_error{"the allocator was not used"};
}

// It shares this file, since one of its own would compile the whole producer once more.
void send_through_a_spool(const kurier::config& config) {
    std::string directory = std::filesystem::temp_directory_path() / "kurier-service-XXXXXX";
    if (mkdtemp(directory.data()) == nullptr) throw std::runtime_error{"cannot make " + directory};
    kurier::spool spool{config, {.directory = directory, .max_bytes = 1 << 20}};
    require_success(spool.append({.topic = "orders", .value = "one from disk"}));
    require_success(spool.flush());
    require_success(spool.close());
    std::filesystem::remove_all(directory);
}

}  // namespace

void run_service(std::string_view bootstrap_servers) {
    kurier::config config;
    config.set("bootstrap.servers", bootstrap_servers);
    send_from_other_files(config);
    send_with_own_policies(config);
    send_through_a_spool(config);
}
