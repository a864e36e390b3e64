// A replay reads the bundle and instruments its PTX before it needs a GPU.
#include "runtime-verify/formats/formats.h"
#include "runtime-verify/instrument/instrument.h"
#include "tests/fuzz/fuzzer.h"

void warplint::fuzzing::fuzz(const std::string& input) {
  const std::string file = file_with(input);
  const formats::Bundle bundle = formats::read_bundle(file);
  formats::write_bundle(bundle, file);
  expect(formats::read_bundle(file).ptx == bundle.ptx, "what was written is read back");
  verify::instrument(bundle.ptx, "the bundle", {verify::Depth::kCheck});
}
