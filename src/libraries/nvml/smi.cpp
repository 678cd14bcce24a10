// nvidia-smi: the table, the list and the queries that people and scripts use. It changes no setting.
#include <CLI/CLI.hpp>
#include <iostream>
#include <thread>

#include "libraries/nvml/smi_fields.h"
#include "support/text.h"

namespace transom::nvml {
namespace {

// As NVIDIA's manual numbers them.
enum Status { kInvalidArgument = 2, kNoSuchGpu = 6, kNoDriver = 9 };

struct Failure {
  Status status;
  std::string message;
};

struct Options {
  bool lists = false, shows_version = false, lists_fields = false;
  std::vector<std::string> ids, gpu_query, process_query, format;
  int loop_seconds = 0, loop_milliseconds = 0;
};

const Field& field_named(std::span<const Field> fields, const std::string& name) {
  const std::string wanted = CLI::detail::trim_copy(name);
  for (const Field& field : fields) {
    if (field.name == wanted || (!wanted.empty() && field.alias == wanted)) return field;
  }
  throw Failure{kInvalidArgument, text("Field \"{}\" is not a valid field to query.", wanted)};
}

// In the table, without any fraction.
std::string cell(Device device, const std::string& name, std::string_view unit = "") {
  const Value value = field_named(gpu_fields(), name).read({device});
  return !value ? "N/A" : unit.empty() ? *value : value->substr(0, value->find('.')).append(unit);
}

std::vector<Device> chosen(const std::vector<Device>& devices, const std::vector<std::string>& ids) {
  std::vector<Device> found;
  for (const std::string& id : ids) {
    const auto device = std::ranges::find_if(devices, [&](Device each) {
      return id == cell(each, "index") || id == cell(each, "uuid") ||
             (id.find(':') != std::string::npos &&
              CLI::detail::to_lower(cell(each, "pci.bus_id")).ends_with(CLI::detail::to_lower(id)));
    });
    if (device != devices.end()) found.push_back(*device);
  }
  if (ids.empty()) found = devices;
  if (found.empty()) throw Failure{kNoSuchGpu, "No devices were found"};
  return found;
}

void print_csv(std::span<const Field> fields, const std::vector<std::string>& names,
               const std::vector<Subject>& subjects, bool with_header, bool with_units) {
  std::vector<std::string> cells;
  for (const std::string& name : names) {
    const Field& field = field_named(fields, name);
    cells.push_back(field.unit.empty() ? std::string(field.name) : text("{} [{}]", field.name, field.unit));
  }
  if (with_header) std::cout << join(cells, ", ") << '\n';
  for (const Subject& subject : subjects) {
    cells.clear();
    for (const std::string& name : names) {
      const Field& field = field_named(fields, name);
      const Value value = field.read(subject);
      cells.push_back(!value                              ? "[N/A]"
                      : with_units && !field.unit.empty() ? text("{} {}", *value, field.unit)
                                                          : *value);
    }
    std::cout << join(cells, ", ") << '\n';
  }
}

std::vector<Subject> processes_on(const std::vector<Device>& devices) {
  std::vector<Subject> subjects;
  for (const Device device : devices) {
    for (const Process& process : processes_of(device)) subjects.push_back({device, process});
  }
  return subjects;
}

// Scripts find the versions and the memory by their places and their labels, so those are NVIDIA's.
void print_table(const std::vector<Device>& devices) {
  const auto rule = [](char edge, char fill, char joint) {
    std::cout << edge << std::string(41, fill) << joint << std::string(24, fill) << joint
              << std::string(22, fill) << edge << '\n';
  };
  const auto wide = [](const std::string& line) { std::cout << text("| {:<87.87} |\n", line); };
  const auto rows = [](const std::array<std::string, 11>& cells) {
    std::cout << text("| {:>3}  {:<34.34} | {:<16} {:>5} | {:>20} |\n", cells[0], cells[1], cells[2], "",
                      cells[3])
              << text("| {:>3}  {:>4}  {:>4} {:>23} | {:>22} | {:>8} {:>11} |\n", cells[4], cells[5],
                      cells[6], cells[7], cells[8], cells[9], cells[10]);
  };
  const std::string driver = cell(devices[0], "driver_version");
  std::cout << cell(devices[0], "timestamp") << '\n';
  rule('+', '-', '-');
  wide(text("NVIDIA-SMI {:<22} Driver Version: {:<14} CUDA Version: {}", driver, driver, cuda_version()));
  rule('+', '-', '+');
  rows({"GPU", "Name", "Bus-Id", "Transom", "Fan", "Temp", "Perf", "Pwr:Usage/Cap", "Memory-Usage",
        "GPU-Util", "Compute M."});
  rule('|', '=', '+');
  for (const Device gpu : devices) {
    rows({cell(gpu, "index"), cell(gpu, "name"), cell(gpu, "pci.bus_id"),
          "capability " + cell(gpu, "compute_cap"), cell(gpu, "fan.speed", "%"),
          cell(gpu, "temperature.gpu", "C"), cell(gpu, "pstate"),
          text("{} / {:>5}", cell(gpu, "power.draw", "W"), cell(gpu, "power.limit", "W")),
          text("{} / {:>9}", cell(gpu, "memory.used", "MiB"), cell(gpu, "memory.total", "MiB")),
          cell(gpu, "utilization.gpu", "%"), cell(gpu, "compute_mode")});
    rule('+', '-', '+');
  }
  const auto process_row = [&](const std::array<std::string, 5>& cells) {
    wide(text("{:>4} {:>15} {:>6}   {:<46.46} {:>10}", cells[0], cells[1], cells[2], cells[3], cells[4]));
  };
  std::cout << '\n';
  rule('+', '-', '-');
  wide("Processes:");
  process_row({"GPU", "PID", "Type", "Process name", "GPU Memory"});
  rule('|', '=', '=');
  const std::vector<Subject> processes = processes_on(devices);
  if (processes.empty()) wide(" No running processes found");
  for (const Subject& each : processes) {
    process_row({cell(each.device, "index"), std::to_string(each.process.pid), "C",
                 field_named(process_fields(), "process_name").read(each).value_or("-"),
                 text("{}MiB", each.process.bytes >> 20)});
  }
  rule('+', '-', '-');
}

void print_once(const Options& options, const std::vector<Device>& devices, bool is_first) {
  const auto has = [&](const char* word) { return std::ranges::count(options.format, word) != 0; };
  const bool with_header = is_first && !has("noheader"), with_units = !has("nounits");
  std::vector<Subject> gpus;
  std::ranges::transform(devices, std::back_inserter(gpus), [](Device device) { return Subject{device}; });
  if (options.shows_version) {
    const std::string driver = cell(devices[0], "driver_version");
    std::cout << text("NVIDIA-SMI version  : {}\nDRIVER version      : {}\nCUDA Version        : {}\n",
                      driver, driver, cuda_version());
  } else if (options.lists) {
    for (const Device gpu : devices)
      std::cout << text("GPU {}: {} (UUID: {})\n", cell(gpu, "index"), cell(gpu, "name"), cell(gpu, "uuid"));
  } else if (!options.gpu_query.empty()) {
    print_csv(gpu_fields(), options.gpu_query, gpus, with_header, with_units);
  } else if (!options.process_query.empty()) {
    print_csv(process_fields(), options.process_query, processes_on(devices), with_header, with_units);
  } else {
    print_table(devices);
  }
  std::cout.flush();
}

int run(int count, const char** arguments) {
  Options options;
  CLI::App command("Transom's nvidia-smi: shows the AMD GPUs that CUDA programs will find.", "nvidia-smi");
  command.add_flag("-L,--list-gpus", options.lists, "A line for each GPU");
  command.add_flag("--version", options.shows_version, "The versions that Transom reports");
  command.add_flag("--help-query-gpu", options.lists_fields, "The fields of --query-gpu");
  command.add_option("-i,--id", options.ids, "Only these GPUs, by index, UUID or bus id")->delimiter(',');
  command.add_option("--query-gpu", options.gpu_query, "These fields of each GPU")->delimiter(',');
  command.add_option("--query-compute-apps", options.process_query, "These fields of each process")
      ->delimiter(',');
  command.add_option("--format", options.format, "Of a query")
      ->delimiter(',')
      ->transform(CLI::IsMember({"csv", "noheader", "nounits"}, CLI::ignore_space));
  command.add_option("-l,--loop", options.loop_seconds, "Repeat, after this many seconds")
      ->expected(0, 1)
      ->default_str("5");
  command.add_option("--loop-ms", options.loop_milliseconds, "Or -lms: repeat, after this many milliseconds");
  // CLI11 would take that for -l with a value.
  std::replace_if(
      arguments, arguments + count, [](std::string_view word) { return word == "-lms"; }, "--loop-ms");
  try {
    command.parse(count, arguments);
  } catch (const CLI::ParseError& error) {
    return command.exit(error) == 0 ? 0 : kInvalidArgument;
  }
  if (options.lists_fields) {
    for (const Field& field : gpu_fields())
      std::cout << (field.alias.empty() ? text("\"{}\"\n", field.name)
                                        : text("\"{}\" or \"{}\"\n", field.name, field.alias));
    return 0;
  }
  const std::vector<Device> devices = chosen(open_devices(), options.ids);
  const auto pause =
      std::chrono::seconds(options.loop_seconds) + std::chrono::milliseconds(options.loop_milliseconds);
  for (print_once(options, devices, true); pause.count() > 0; print_once(options, devices, false))
    std::this_thread::sleep_for(pause);
  return 0;
}

}  // namespace
}  // namespace transom::nvml

// NVIDIA's writes its errors to the standard output too.
int main(int count, const char** arguments) {
  using namespace transom::nvml;
  try {
    return run(count, arguments);
  } catch (const Failure& failure) {
    std::cout << failure.message << '\n';
    return failure.status;
  } catch (const std::exception& error) {
    std::cout << "NVIDIA-SMI has failed because " << error.what() << ".\n";
    return kNoDriver;
  }
}
