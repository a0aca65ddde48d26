#pragma once

// Makes `operator new` fail, once or many times in a row, but only for the producer's code.

#include <cstdlib>
#include <new>
#include <utility>

#include "world.hpp"

namespace sim {

class failing_new {
public:
    /// Allocations can fail while one of these is the innermost scope.
    failing_new(world& in, int per_mille) : world_(&in), per_mille_(per_mille), outer_(std::exchange(current, this)) {}
    /// ... and cannot within this one, which the simulator's code needs when the producer calls it.
    failing_new() : outer_(std::exchange(current, nullptr)) {}

    failing_new(const failing_new&) = delete;
    failing_new& operator=(const failing_new&) = delete;
    ~failing_new() { current = outer_; }

    static bool strikes() {
        if (current == nullptr || current->per_mille_ == 0 || current->world_->calm) return false;
        world& in = *current->world_;
        if (in.failures_left == 0 && in.dice.between(0, 999) < current->per_mille_)
            in.failures_left = in.dice.one_of({1, 1, 2, 5, 100});
        if (in.failures_left == 0) return false;
        --in.failures_left;
        const failing_new paused;
        in.note("new failed");
        return true;
    }

private:
    static inline failing_new* current = nullptr;

    world* world_ = nullptr;
    int per_mille_ = 0;
    failing_new* outer_;
};

using own_code = failing_new;

}  // namespace sim
