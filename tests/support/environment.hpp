// What the test program was started with.
#pragma once

#include "batchelor/comm/settings.hpp"
#include "batchelor/comm/world.hpp"
#include "batchelor/device/device.hpp"

namespace batchelor::testing {

const World& world();
DeviceChoice device_choice();        // --device=cpu|gpu
TransportChoice transport_choice();  // --transport=mpi|nccl

}  // namespace batchelor::testing
