#pragma once

#include <kurier/producer.hpp>

kurier::error_code send_order(kurier::producer& producer);
