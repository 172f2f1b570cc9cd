// How `batchelor bench` prints what it has measured.
#pragma once

#include <span>

#include "batchelor/bench/limited_link.hpp"
#include "batchelor/bench/measurements.hpp"

namespace batchelor {

void print_bench_table(const BenchCase& request, const BenchResult& result);
// There is one result for each request.
void print_bench_json(std::span<const BenchCase> requests, std::span<const BenchResult> results);

void print_limited_link_table(const BenchCase& request, const LimitedLinkTimes& times);
void print_limited_link_json(std::span<const BenchCase> requests,
                             std::span<const LimitedLinkTimes> results);

}  // namespace batchelor
