#pragma once

#include <kurier/producer_ref.hpp>

kurier::error_code send_greeting(kurier::producer_ref producer, int& delivered);
