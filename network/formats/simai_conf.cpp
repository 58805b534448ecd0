#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "network/formats/formats.h"
#include "system/input/text/quantity.h"

namespace astra {
namespace {

constexpr auto kModes = std::to_array<Named<std::string_view>>(
    {{"0", "none"}, {"1", "dcqcn"}, {"3", "hpcc"}, {"7", "timely"}, {"8", "dctcp"}});

/// The file's `KEY value` lines. Each is handed out once, so those that are left had no effect.
class ConfFile {
 public:
  struct Entry {
    std::string key;
    std::vector<std::string_view> values;
    Location where;

    std::string_view text() const {
      if (values.size() != 1)
        throw InputError(where, fmt::format("give {} exactly one value", key));
      return values[0];
    }
    double number(double least, double most) const {
      return parse_number(text(), least, most, key, where);
    }
    int integer(int least, int most) const {
      return static_cast<int>(parse_integer(text(), least, most, key, where));
    }
    bool flag() const { return integer(0, 1) == 1; }
    Rate rate() const { return parse_rate(text(), key, where); }
    Time interval() const { return microseconds(number(1e-3, 1e9)); }

    /// A count, then pairs of a link rate in bit/s and a value.
    std::map<Rate, double> by_rate(double most) const {
      if (values.empty() ||
          2 * parse_integer(values[0], 1, 1000, key, where) + 1 != std::ssize(values)) {
        throw InputError(
            where,
            fmt::format("give {} a count, and then that many pairs of a rate and a value", key));
      }
      std::map<Rate, double> map;
      for (std::size_t i = 1; i < values.size(); i += 2) {
        map[Rate::nearest(parse_number(values[i], 1, 1e17, key, where))] =
            parse_number(values[i + 1], 0, most, key, where);
      }
      return map;
    }
  };

  explicit ConfFile(const TextFile& file) {
    for (const Line& line : content_lines(file)) {
      if (entries_.size() == kMostKeys) {
        throw InputError(file.at(line.number),
                         fmt::format("there are over {} keys; give a SimAI.conf", kMostKeys));
      }
      const auto fields = split_measures(line.text, 2);
      Entry entry{std::string(fields[0]), {fields.begin() + 1, fields.end()}, file.at(line.number)};
      if (find(entry.key) != entries_.end()) {
        throw InputError(entry.where,
                         fmt::format("{} is given twice; keep one", in_quotes(entry.key)));
      }
      entries_.push_back(std::move(entry));
    }
  }

  std::optional<Entry> take(std::string_view key) {
    const auto found = find(key);
    if (found == entries_.end()) return std::nullopt;
    Entry entry = std::move(*found);
    entries_.erase(found);
    ++taken_;
    return entry;
  }

  int taken() const { return taken_; }
  std::vector<std::string> keys_left() const {
    std::vector<std::string> keys;
    for (const Entry& entry : entries_) keys.push_back(entry.key);
    return keys;
  }

 private:
  static constexpr std::size_t kMostKeys = 1000;

  std::vector<Entry>::iterator find(std::string_view key) {
    return std::ranges::find_if(entries_,
                                [&](const Entry& entry) { return same_name(entry.key, key); });
  }

  std::vector<Entry> entries_;
  int taken_ = 0;
};

void read_congestion_control(ConfFile& conf, CongestionSettings& control) {
  if (const auto e = conf.take("CC_MODE"))
    control.name = choose(kModes, e->text(), "CC_MODE", e->where);
  if (const auto e = conf.take("MIN_RATE")) control.min_rate = e->rate();
  if (const auto e = conf.take(control.name == "dctcp" ? "DCTCP_RATE_AI" : "RATE_AI")) {
    control.additive_increase = e->rate();
  }
  if (control.name == "dcqcn" || control.name == "dctcp") {
    if (const auto e = conf.take("EWMA_GAIN")) control.gain = e->number(1e-9, 1);
  }
  if (control.name == "hpcc") {
    if (const auto e = conf.take("U_TARGET")) control.target_utilization = e->number(1e-3, 1);
    if (const auto e = conf.take("MI_THRESH")) control.max_stage = e->integer(0, 1000);
  }
  if (control.name != "dcqcn") return;
  // The file has no byte counter to set: its DCQCN runs on timers alone.
  control.increase_bytes = {};
  if (const auto e = conf.take("RATE_HAI")) control.hyper_increase = e->rate();
  if (const auto e = conf.take("ALPHA_RESUME_INTERVAL")) control.alpha_interval = e->interval();
  if (const auto e = conf.take("RATE_DECREASE_INTERVAL")) control.cnp_interval = e->interval();
  if (const auto e = conf.take("RP_TIMER")) control.increase_interval = e->interval();
  if (const auto e = conf.take("CLAMP_TARGET_RATE")) control.clamp_target = e->flag();
  if (const auto e = conf.take("FAST_RECOVERY_TIMES"))
    control.fast_recovery_steps = e->integer(0, 1000);
}

void read_ecn_maps(ConfFile& conf, const TextFile& file, std::vector<EcnProfile>& profiles) {
  const auto low = conf.take("KMIN_MAP");
  const auto high = conf.take("KMAX_MAP");
  const auto probability = conf.take("PMAX_MAP");
  if (!low && !high && !probability) return;
  if (!low || !high || !probability)
    throw InputError(file.at(1), "give all of KMIN_MAP, KMAX_MAP and PMAX_MAP, or none");
  const auto highs = high->by_rate(1e9);
  const auto probabilities = probability->by_rate(1);
  profiles.clear();
  for (const auto& [rate, kilobytes] : low->by_rate(1e9)) {
    if (!highs.contains(rate) || !probabilities.contains(rate) || highs.at(rate) < kilobytes) {
      throw InputError(
          low->where,
          fmt::format("give the rate {} a KMAX that is no less than its KMIN, and a PMAX",
                      rate.count()));
    }
    profiles.push_back({rate, Bytes::nearest(1e3 * kilobytes), Bytes::nearest(1e3 * highs.at(rate)),
                        probabilities.at(rate)});
  }
}

}  // namespace

void apply_simai_conf(const TextFile& file, Topology& topology, Notes& notes) {
  ConfFile conf(file);
  RoceSettings& roce = topology.roce;
  read_congestion_control(conf, roce.congestion);
  read_ecn_maps(conf, file, roce.ecn_profiles);
  if (const auto e = conf.take("PACKET_PAYLOAD_SIZE"))
    topology.transport.payload = Bytes(e->integer(64, 1 << 16));
  if (const auto e = conf.take("ENABLE_QCN")) roce.ecn = e->flag();
  if (const auto e = conf.take("ERROR_RATE_PER_LINK")) roce.error_rate = e->number(0, 1);
  if (const auto e = conf.take("HAS_WIN")) roce.window = e->flag();
  if (const auto e = conf.take("VAR_WIN")) roce.window_follows_rate = e->flag();
  if (const auto e = conf.take("BUFFER_SIZE"))
    roce.buffer = mebibytes(1).scaled(e->number(1e-3, 1e6));
  if (conf.taken() == 0) {
    throw InputError(file.at(1),
                     "this file sets nothing; give a SimAI.conf, with lines such as \"CC_MODE 1\"");
  }
  if (const auto keys = conf.keys_left(); !keys.empty()) {
    notes.warn({file.name}, fmt::format("these keys have no effect: {}", fmt::join(keys, ", ")));
  }
}

}  // namespace astra
