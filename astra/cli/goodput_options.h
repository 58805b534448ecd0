#pragma once

#include <optional>

#include "astra/cli/arguments.h"
#include "astra/cli/console.h"
#include "astra/run/goodput/goodput.h"

namespace astra {

/// The options that ask for a whole run with failures. --days is for a command with one job: among
/// several, it would make the slower ones train less.
OptionGroup reliability_options(bool with_days);

/// Reads those, with --tokens, --seed and --threads. Throws now if the job would lack a figure.
GoodputRequest read_goodput_request(const Arguments& arguments, Console& console);

/// The same, if any of `reliability_options` is given.
std::optional<GoodputRequest> goodput_if_asked(const Arguments& arguments, Console& console);

struct UserJob;
struct Comparison;

TimedJob timed_job(const UserJob& job, Seconds iteration, int gpus, const Topology* topology);

/// With its curve. Nothing without a request; or, with a warning, if the run cannot finish.
std::optional<Goodput> goodput_of_run(const std::optional<GoodputRequest>& request,
                                      const TimedJob& job, Console& console);

/// Simulates each variant's whole run, at its mean iteration time.
void add_goodputs(Comparison& comparison, const GoodputRequest& request, Console& console);

}  // namespace astra
