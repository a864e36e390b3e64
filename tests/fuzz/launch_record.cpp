#include "runtime-verify/formats/files.h"
#include "runtime-verify/formats/formats.h"
#include "tests/fuzz/fuzzer.h"

void warplint::fuzzing::fuzz(const std::string& input) {
  const std::string file = file_with(input);
  const std::vector<formats::Launch> launches = formats::read_launch_record(file);
  for (const formats::Launch& launch : launches) {
    for (const uint32_t extent : launch.block) expect(extent >= 1 && extent <= kMostThreadsPerBlock, "the block fits");
    for (const uint32_t extent : launch.cluster)
      expect(extent >= 1 && extent <= kMostBlocksPerCluster, "the cluster fits");
  }
  formats::write_launch_record(launches, file);
  const std::string written = formats::read_file(file);
  formats::write_launch_record(formats::read_launch_record(file), file);
  expect(formats::read_file(file) == written, "what was written is read back");
}
