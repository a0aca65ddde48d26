#pragma once

#include <cstddef>

namespace kurier {

/// What `make_writer` takes.
struct writer_options {
    /// The size of the ring, which is part of buffer.memory. A record may take half of it. All rings together may have
    /// half of the buffer, and by default the first gets an eighth, up to 4 MiB, and later ones less and less.
    std::size_t ring_bytes = 0;

    /// The I/O side looks at an idle ring 50 times a second, so that `try_send` never has to wake it. With this it
    /// stops looking, and the first `try_send` after a pause takes a lock and makes a system call.
    bool wake_when_idle = false;
};

}  // namespace kurier
