// simai-ns3: the process in which `simai --backend ns3` runs ns-3. See messages.h for what it is
// asked. What it prints before it fails becomes simai's error message.

#include <ns3/rng-seed-manager.h>
#include <ns3/simulator.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>

#include "network/ns3/connection.h"
#include "network/ns3/helper/traffic.h"

namespace astra::cosim {
namespace {

/// Looks once a second, since a long simulation does not read the socket.
void end_if_simai_has(int /*signal*/) {
  const int saved = errno;
  pollfd socket{kHelperSocket, 0, 0};
  if (poll(&socket, 1, 0) > 0) _exit(EXIT_SUCCESS);
  alarm(1);
  errno = saved;
}

/// Returns the attributes' names once the next request is another.
std::vector<std::string> take_attributes(Connection& simai) {
  std::vector<std::string> names;
  while (simai.get<Request>() == Request::kSetAttribute) {
    names.push_back(simai.get_list<std::string>());
    simai.put(set_attribute(names.back(), simai.get_list<std::string>()));
  }
  return names;
}

void answer(Connection& simai, Traffic& traffic) {
  switch (simai.get<Request>()) {
    case Request::kAddLink: return traffic.add_link(simai.get<LinkSpec>());
    case Request::kAddFlow: {
      const auto flow = simai.get<FlowSpec>();
      Paths paths;
      paths.groups = simai.get_list<decltype(paths.groups)>();
      paths.hops = simai.get_list<decltype(paths.hops)>();
      return traffic.add_flow(flow, paths);
    }
    case Request::kStart: return traffic.start(simai.get<Start>());
    case Request::kAdvance: {
      const auto ended = traffic.advance(simai.get<std::int64_t>());
      simai.put(Progress{ns3::Simulator::Now().GetPicoSeconds(), traffic.context().counters});
      return simai.put_list(ended);
    }
    default: throw std::runtime_error("a request came out of order");
  }
}

[[noreturn]] void serve() {
  Connection simai(kHelperSocket);
  simai.put(kVersion);
  set_our_defaults();
  const std::vector<std::string> attributes = take_attributes(simai);
  const auto setup = simai.get<Setup>();
  ns3::RngSeedManager::SetRun(setup.seed);
  Traffic traffic(setup);
  std::vector<std::uint8_t> used;
  for (const std::string& name : attributes) used.push_back(traffic.context().options.uses(name));
  simai.put_list(used);
  while (true) answer(simai, traffic);
}

}  // namespace
}  // namespace astra::cosim

int main() {
  using namespace astra::cosim;
  struct stat input {};
  if (fstat(kHelperSocket, &input) != 0 || !S_ISSOCK(input.st_mode)) {
    std::cerr << "simai starts this program itself; run simai with --backend ns3\n";
    return 2;
  }
  std::signal(SIGALRM, end_if_simai_has);
  alarm(1);
  // Taking ns-3 apart would only cost time.
  try {
    serve();
  } catch (const Hangup&) {
    std::_Exit(EXIT_SUCCESS);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    std::_Exit(EXIT_FAILURE);
  }
}
