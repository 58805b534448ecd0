#include "tests/support.h"

#include <fmt/format.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "astra/cli/commands.h"
#include "astra/presets/presets.h"

namespace astra::test {

Topology topology(const std::string& text) {
  Notes notes;
  return read_topology(decode_text("topo", text), gpu_catalog(), notes);
}

Topology plain_cluster(const std::string& fabric, int gpus, const std::string& keys) {
  return topology(fmt::format(R"({{"fabric": "{}", "gpu": "H100", "gpus": {}, "header_bytes": 0,
                                  "nvlink": {{"bandwidth": "400GB/s", "latency": 0}},
                                  "nic": {{"bandwidth": "50GB/s", "latency": 0}} {}}})",
                              fabric, gpus, keys));
}

Settings ideal(const std::string& backend) {
  return {.backend = backend, .profile = "ideal", .forced_algorithms = {Algorithm::kRing}};
}

std::string workload_text(const std::string& keys, const std::vector<std::string>& rows) {
  return fmt::format("HYBRID_TRANSFORMER {}\n{}\n{}\n", keys, rows.size(), fmt::join(rows, "\n"));
}

Outcome run(const std::string& workload, const Topology& cluster, const Settings& settings,
            const TextJobOptions& options) {
  Notes notes;
  return run_text_job(read_text_workload(decode_text("job", workload), notes), cluster, options,
                      settings, notes);
}

std::string refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "it was accepted";
}

Scratch::Scratch() {
  std::string pattern = std::filesystem::temp_directory_path() / "simai-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make a scratch folder");
  folder_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string Scratch::write(const std::string& name, const std::string& content) const {
  std::ofstream(path(name), std::ios::binary) << content;
  return path(name);
}

std::string Scratch::read(const std::string& name) const { return read_text_file(path(name)).text; }

CommandResult simai(const Scratch& scratch, std::vector<std::string> words) {
  words.insert(words.end(), {"-o", scratch.path("out")});
  std::ostringstream out;
  std::ostringstream err;
  Console console(out, err, false);
  const int status = run_command_line(std::move(words), console);
  return {status, out.str(), err.str()};
}

std::filesystem::path shared_folder() {
  const char* given = std::getenv("SIMAI_SHARED");
  const std::filesystem::path folder =
      std::filesystem::path(SIMAI_SOURCE_DIR) / (given != nullptr ? given : "../shared");
  return std::filesystem::is_directory(folder / "peer") ? folder : std::filesystem::path();
}

RandomJob random_job(unsigned seed, int size_bits) {
  Dice dice(seed);
  const int tp = dice.among({1, 2, 3, 4, 8});
  const int pp = dice.among({1, 2, 4});
  const int ep = dice.among({1, 2, 4});
  const int gpus = tp * pp * ep * dice.between(1, 2);
  const auto pass = [&](std::initializer_list<const char*> collectives) {
    const int compute = dice.between(0, 200'000);
    const char* collective = dice.among(collectives);
    return fmt::format("{} {} {}", compute, collective, 1 << dice.between(2, size_bits));
  };
  std::vector<std::string> rows(dice.between(2, 4));
  for (std::string& row : rows) {
    row = "layer -1 " + pass({"NONE", "ALLREDUCE", "ALLGATHER", "ALLTOALL_EP", "BROADCAST"});
    row += " " + pass({"NONE", "REDUCESCATTER", "ALLTOALL_EP", "ALLTOALL"});
    row += " " + pass({"NONE", "NONE", "ALLREDUCE", "ALLGATHER_DP_EP"}) + " 0";
  }
  const int batches = pp * dice.between(1, 2);
  RandomJob job{
      workload_text(fmt::format("model_parallel_NPU_group: {} pp: {} ep: {} vpp: 2 ga: {} "
                                "all_gpus: {} pp_comm: {}",
                                tp, pp, ep, batches, gpus, 1 << dice.between(8, size_bits)),
                    rows)};
  job.schedule = dice.among({"gpipe", "1f1b", "interleaved"});
  const char* fabric =
      dice.among({R"("rail-optimized")", R"("rail-only")", R"("hpn")", R"("dcn+")",
                  R"("fat-tree", "radix": 16, "oversubscription": 2)", R"("dragonfly")",
                  R"("rail-optimized", "nic": {"per_node": 2})"});
  job.topology = fmt::format(R"({{"fabric": {}, "gpu": "H100", "gpus": {}, "routing": "{}"}})",
                             fabric, divide_up(gpus, 8) * 8, dice.among({"ecmp", "spray"}));
  return job;
}

}  // namespace astra::test
