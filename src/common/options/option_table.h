/* The options, a row each. A row yields the field in struct options, the flag --name, the variable
 * CUMEMTRACE_NAME, and the text in --help and the reference. */
#ifndef CMT_OPTION_TABLE_H
#define CMT_OPTION_TABLE_H

#include "common/options/format_table.h"

#define CHECK_QUARANTINE "64MiB"

/* clang-format off */
/* X(field, name, letter, type, default, what its value is called, group, meaning) */
#define OPTION_TABLE(X) \
    X(output, "output", 'o', PATHS, "", "FILE", OUTPUT, \
      "Also write the report here; repeatable. The extension gives the format (" \
      FORMAT_EXTENSIONS "). %p is the pid, %h the host, %r the rank.") \
    X(format, "format", 0, TEXT, "text", "NAME", OUTPUT, \
      "The format of the printed report, one of: " FORMAT_NAMES ".") \
    X(color, "color", 0, TEXT, "auto", "WHEN", OUTPUT, \
      "Colour in the text report: auto (on a terminal, unless NO_COLOR is set), always or never.") \
    X(verbose, "verbose", 'v', FLAG, "0", "", OUTPUT, \
      "Show every finding and every frame, not only the worst and your own.") \
    X(quiet, "quiet", 'q', FLAG, "0", "", OUTPUT, \
      "Drop the line that names the recording at the first use of CUDA.") \
    X(source_root, "source-root", 0, TEXT, "", "DIR", OUTPUT, \
      "Paths in CI formats are relative to this; by default the enclosing git repository.") \
    X(dir, "dir", 0, TEXT, "", "DIR", TRACER, \
      "Where recordings go. By default a private folder under $TMPDIR, cleared of finished " \
      "recordings after 7 days; under Slurm, one in the submit folder.") \
    X(signal, "signal", 0, SIGNAL, "USR1", "NAME", TRACER, \
      "The signal that asks for a report of what is live, or none.") \
    X(depth, "depth", 0, DEPTH, "128", "N", TRACER, \
      "The most frames kept of a stack, from 1 to 256.") \
    X(mark_nvtx, "mark-nvtx", 0, PATTERNS, "", "PATTERN", TRACER, \
      "The end of an NVTX range whose name matches is a mark; repeatable.") \
    X(quarantine, "quarantine", 0, SIZE, "0", "SIZE", TRACER, \
      "Keep this much freed memory from being handed out again, so that a stale free is caught " \
      "itself and harms nobody. 0 turns off the quarantine that check has by default.") \
    X(quarantine_sync, "quarantine-sync", 0, SIZE, "0", "SIZE", TRACER, \
      "Like --quarantine, but only for synchronous frees, and only while the GPU has memory to " \
      "spare. check sets it to " CHECK_QUARANTINE " unless either option is given.") \
    X(copies, "copies", 0, FLAG, "0", "", TRACER, \
      "Count copies per direction and stack, and find buffers that go to and fro.") \
    X(no_balance, "no-balance", 0, FLAG, "0", "", TRACER, \
      "Do not ask the driver what it charges the process; the report has no balance sheet.") \
    X(log_calls, "log-calls", 0, FLAG, "0", "", TRACER, \
      "Print each allocation and free on stderr as it happens.") \
    X(abort_on_error, "abort-on-error", 0, FLAG, "0", "", TRACER, \
      "Abort at the first bad free, for a debugger or a core dump.") \
    X(fail_alloc, "fail-alloc", 0, INJECTION, "0", "N", TRACER, \
      "Make the Nth allocation of memory fail as out of memory, to test error paths. With each, " \
      "check runs the command again for every stack that allocates.") \
    X(jobs, "jobs", 'j', COUNT, "1", "N", TRACER, \
      "How many runs of --fail-alloc each take place at once.") \
    X(time_limit, "time-limit", 0, DURATION, "0", "TIME", TRACER, \
      "When a run of --fail-alloc each counts as hung. By default, after 10s plus five times the " \
      "first run.") \
    X(report_every, "report-every", 0, DURATION, "0", "TIME", TRACER, \
      "Report what is live this often, such as 10m. With -o FILE.prom, refresh only that file.") \
    X(simulate, "simulate", 0, FLAG, "0", "", SIMULATOR, \
      "Run on the simulated device, with no GPU.") \
    X(sim_devices, "sim-devices", 0, COUNT, "1", "N", SIMULATOR, \
      "The number of simulated devices.") \
    X(sim_memory, "sim-memory", 0, SIZE, "16GiB", "SIZE", SIMULATOR, \
      "The memory of each simulated device.") \
    X(sim_fault_kernel, "sim-fault-kernel", 0, TEXT, "", "NAME", SIMULATOR, \
      "Launching a kernel whose name contains this makes an illegal access.") \
    X(mine, "mine", 0, PATHS, "", "PATH", BLAME, \
      "Source files and modules under this path are yours, to be blamed; repeatable.") \
    X(not_mine, "not-mine", 0, PATHS, "", "PATH", BLAME, \
      "Source files and modules under this path are a library's; repeatable.") \
    X(alloc_fn, "alloc-fn", 0, PATTERNS, "", "PATTERN", BLAME, \
      "A function that only wraps allocation or freeing: blame its caller; repeatable.") \
    X(sysroot, "sysroot", 0, TEXT, "", "DIR", BLAME, \
      "Look for the program's binaries and debug files under this folder first.") \
    X(debuginfod, "debuginfod", 0, FLAG, "0", "", BLAME, \
      "Fetch missing debug files from the servers in DEBUGINFOD_URLS.") \
    X(pid, "pid", 0, COUNT, "0", "PID", VIEW, \
      "Look at this running process and its children. Sends no signal.") \
    X(from, "from", 0, TEXT, "", "MARK", VIEW, \
      "Show only what was allocated after this mark, such as trial#7, and is still unfreed.") \
    X(to, "to", 0, TEXT, "", "MARK", VIEW, \
      "Show only what was allocated before this mark, and is still unfreed.") \
    X(older_than, "older-than", 0, DURATION, "0", "TIME", VIEW, \
      "Show only blocks at least this old, such as 1h.") \
    X(blocks, "blocks", 0, FLAG, "0", "", VIEW, \
      "List the unfreed blocks one by one: address, size, device, age, iteration.") \
    X(gpu_memory, "gpu-memory", 0, SIZE, "0", "SIZE", VIEW, \
      "What the process may allocate on a GPU, for the forecast, where that is less than is free.") \
    X(interval, "interval", 0, DURATION, "2s", "TIME", VIEW, \
      "How often top refreshes.") \
    X(duration, "duration", 0, DURATION, "", "TIME", ATTACH, \
      "Trace for this long, such as 30s, then stop and print the report.") \
    X(exit_code, "exit-code", 0, STATUS, "", "N", GATE, \
      "The status for failing findings: 23 for check. Under a bare preload, setting it turns " \
      "the gate on.") \
    X(fail_on, "fail-on", 0, TEXT, "", "KINDS", GATE, \
      "The kinds of finding that fail, with commas between; or default, all or none.") \
    X(max_leak, "max-leak", 0, SIZE, "0", "SIZE", GATE, \
      "Leaks do not fail while their total is at most this.") \
    X(max_peak, "max-peak", 0, SIZE, "0", "SIZE", GATE, \
      "Fail if any process ever has more than this on one GPU, with the caches of its pools.") \
    X(suppressions, "suppressions", 0, PATHS, "", "FILE", GATE, \
      "Findings to accept, in LeakSanitizer's syntax; repeatable.") \
    X(gen_suppressions, "gen-suppressions", 0, FLAG, "0", "", GATE, \
      "Print a suppression for each failing finding.") \
    X(baseline, "baseline", 0, TEXT, "", "FILE", GATE, \
      "Fail only on findings that are not in this file.") \
    X(baseline_sizes, "baseline-sizes", 0, FLAG, "0", "", GATE, \
      "Also fail on a finding that is larger than in the baseline.") \
    X(update_baseline, "update-baseline", 0, FLAG, "0", "", GATE, \
      "Write this run's findings to the baseline.") \
    X(warmup, "warmup", 0, COUNT, "1", "N", GATE, \
      "Leave the first N iterations out when judging growth.") \
    X(min_iterations, "min-iterations", 0, COUNT, "0", "N", GATE, \
      "With fewer iterations than this, the run cannot be judged.") \
    X(allow_no_cuda, "allow-no-cuda", 0, FLAG, "0", "", GATE, \
      "A run in which no process used CUDA may pass.") \
    X(allow_killed, "allow-killed", 0, FLAG, "0", "", GATE, \
      "A run may pass though a process that used CUDA was killed or still runs.") \
    X(grace, "grace", 0, DURATION, "5s", "TIME", GATE, \
      "How long run and check wait for children that use CUDA and outlive the command.")
/* clang-format on */

#endif
