#include <astra/simulate.h>  // A released path, at which the build generates a header.

int main() { return astra::backend_named("FLOW") == "flow" ? 0 : 1; }
