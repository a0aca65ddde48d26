// Exactly once: each order becomes an invoice, and the invoices are committed together with the consumer's position.
// The brokers are a mock_cluster that makes trouble on the way. Exits with 0 if every invoice is there once.

#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include <kurier/producer.hpp>
#include <kurier/testing/mock_cluster.hpp>
#include <kurier/transaction.hpp>

namespace {

/// What one poll of a consumer gave, from whichever library.
struct polled {
    std::vector<std::string> orders;
    std::vector<kurier::partition_offset> next_offsets;
    kurier::group_metadata group;
};

template <class Call>
kurier::error_code persist(Call call) {
    kurier::error_code error = call();
    while (error && kurier::remedy_for(error) == kurier::remedy::call_again) error = call();
    return error;
}

kurier::error_code try_once(kurier::producer& producer, const polled& input) {
    if (const auto error = producer.begin_transaction()) return error;
    for (const std::string& order : input.orders) {
        const auto send = [&] { return producer.send({.topic = "invoices", .value = "invoice for " + order}); };
        if (const auto error = persist(send)) return error;
    }
    const auto send_offsets = [&] { return producer.send_offsets_to_transaction(input.next_offsets, input.group); };
    if (const auto error = persist(send_offsets)) return error;
    return persist([&] { return producer.commit_transaction(); });
}

kurier::error_code process(kurier::producer& producer, const polled& input) {
    for (int tries = 1;; ++tries) {
        const kurier::error_code error = try_once(producer, input);
        if (!error || kurier::remedy_for(error) == kurier::remedy::give_up) return error;
        std::cout << "aborting: " << producer.last_cause() << '\n';
        if (const auto fatal = persist([&] { return producer.abort_transaction(); })) return fatal;
        if (tries == 5) return error;  // A record that is too large, say, fails every time.
    }
}

kurier::error_code bill_if_approved(kurier::producer& producer, bool approved) {
    kurier::transaction_guard transaction{producer};
    if (const auto error = producer.send({.topic = "invoices", .value = "invoice for a gift"})) return error;
    if (!approved) return {};  // The guard aborts, as it does after an error or an exception.
    return persist([&] { return transaction.commit(); });
}

void check(kurier::error_code error, const kurier::producer& producer) {
    if (error) throw boost::system::system_error{error, producer.last_cause()};
}

}  // namespace

int main() try {
    using kurier::testing::api_key;
    kurier::testing::mock_cluster cluster;
    cluster.create_topic("orders");
    cluster.create_topic("invoices");
    cluster.fail_reply({.api = api_key::produce}, kurier::broker_errc::transaction_abortable);
    cluster.drop_reply({.api = api_key::end_txn, .skip = 1});

    kurier::config config;
    config.set("bootstrap.servers", cluster.bootstrap_servers());
    config.set("transactional.id", "billing-0");
    config.on_error = [](kurier::error_code, const kurier::delivery&) {};  // The commit tells of failed records.
    kurier::producer producer{config};
    check(persist([&] { return producer.init_transactions(); }), producer);

    check(process(producer, {{"tea", "milk"}, {{"orders", 0, 2}}, {"billing"}}), producer);
    check(bill_if_approved(producer, false), producer);
    check(process(producer, {{"cake"}, {{"orders", 0, 3}}, {"billing"}}), producer);

    std::vector<std::string> invoices;
    for (const auto& record : cluster.records("invoices", kurier::testing::isolation::read_committed))
        std::cout << "offset " << record.offset << ": " << invoices.emplace_back(record.value.value_or("")) << '\n';
    const std::vector<std::string> expected{"invoice for tea", "invoice for milk", "invoice for cake"};
    return invoices == expected && cluster.committed_offset("billing", "orders", 0) == 3 ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
