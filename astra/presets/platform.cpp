#include "astra/presets/platform.h"

#include "astra/presets/profile_file.h"

namespace astra {

Stack find_stack(const std::string& name) {
  const std::size_t at = lower_case(name).ends_with(".json") ? std::string::npos : name.rfind('@');
  Stack stack = read_stack(preset_file("stacks", "stack", name.substr(0, at)));
  if (at != std::string::npos) stack.set_release(name.substr(at + 1));
  return stack;
}

Platform platform_for(const GpuSpec& gpu, const std::string& stack, const std::string& profile) {
  const TextFile gpu_file = preset_file("gpus", "GPU", gpu.file.empty() ? gpu.name : gpu.file);
  Platform platform{library_for(gpu, profile), read_accelerator(JsonValue::parse(gpu_file)),
                    find_stack(stack)};
  if (is_profile_path(profile)) {
    const ProfileFile fitted = read_profile_file(read_text_file(profile));
    fitted.apply(platform.accelerator);
    fitted.apply(platform.stack);
  }
  return platform;
}

}  // namespace astra
