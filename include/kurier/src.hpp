#pragma once

// All of kurier that depends on no policy and links no library. Define KURIER_SEPARATE_COMPILATION for the whole
// program, and include this in one of its files.

#ifndef KURIER_SEPARATE_COMPILATION
#error "<kurier/src.hpp> needs KURIER_SEPARATE_COMPILATION, defined for every file of the program"
#endif

#include <kurier/detail/asio/any_producer.ipp>
#include <kurier/detail/client/any_sender.ipp>
#include <kurier/detail/client/configure_policies.ipp>
#include <kurier/detail/config/configure_policy.ipp>
#include <kurier/impl/authenticator.ipp>
#include <kurier/impl/cluster.ipp>
#include <kurier/impl/config.ipp>
#include <kurier/impl/metadata.ipp>
#include <kurier/impl/oauth_token.ipp>
#include <kurier/impl/transport.ipp>
