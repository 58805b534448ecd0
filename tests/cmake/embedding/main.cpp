#include "astra/run/simulate.h"

int main() { return astra::backend_named("FLOW") == "flow" ? 0 : 1; }
