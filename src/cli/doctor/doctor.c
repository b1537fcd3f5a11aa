/* cumemtrace doctor */
#include "cli/doctor/checkup.h"
#include "cli/doctor/self_test/planted.h"
#include "cli/io/inputs.h"
#include "cli/io/output.h"
#include "cli/launch/child.h"
#include "cli/launch/environment.h"
#include "cli/os/files.h"
#include "cli/os/installation.h"
#include "cli/os/message.h"
#include "common/text.h"
#include "recording/folder.h"
#include "render/wording/phrase.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void examine_variables(struct checkup *checkup)
{
    for (char **entry = environ; *entry; entry++) {
        struct options scratch;
        if (!options_init(&scratch))
            out_of_memory();
        if (options_read_environment(&scratch, (char *[]){*entry, NULL}, keep_quiet))
            diagnose(checkup, HEALTH_BROKEN, "variables", "run and check refuse %s", *entry);
        options_free(&scratch);
    }
}

static const struct finding *planted_leak(const struct report *report)
{
    EACH (finding, report->findings) {
        const struct frame *site = finding->trace.site;
        if (finding->kind == KIND_LEAK && finding->count == PLANTED_BLOCKS &&
            finding->bytes == (uint64_t)PLANTED_BLOCKS * PLANTED_SIZE && site &&
            (!site->function || strcmp(site->function, PLANTED_FUNCTION) == 0))
            return finding;
    }
    return NULL;
}

static void judge_self_test(struct checkup *checkup, const char *json, int status, char *output)
{
    struct inputs inputs = {.arena = checkup->arena};
    struct report report = {0};
    struct error error;
    bool has_report = inputs_add_path(&inputs, json, &error) &&
                      inputs_analyse(&inputs, checkup->options, &report, &error);
    const struct finding *leak = has_report ? planted_leak(&report) : NULL;
    if (leak && status == STATUS_FINDINGS) {
        diagnose(checkup, leak->trace.site->line ? HEALTH_OK : HEALTH_LIMITED, "self-test",
                 "found the planted leak on the %s, at %s", report.simulated ? "simulator" : "GPU",
                 site_text(checkup->arena, leak->trace.site));
    } else {
        diagnose(checkup, HEALTH_BROKEN, "self-test",
                 "the planted leak was not found; check gave status %d:", status);
        for (const char *line; (line = strsep(&output, "\n"));)
            if (*line)
                advise(checkup, line);
    }
    arena_free(&report.arena);
}

static void self_test(struct checkup *checkup)
{
    struct arena *arena = checkup->arena;
    char parent[PATH_MAX];
    struct error error = {"cannot make a folder for it"};
    char *program = (char *)tree_path(arena, TREE_SELF_TEST, &error);
    char *folder = program && folder_for_recordings(checkup->options->dir, parent, &error)
                       ? mkdtemp(arena_printf(arena, "%s/self-test.XXXXXX", parent))
                       : NULL;
    if (!folder) {
        diagnose(checkup, HEALTH_BROKEN, "self-test", "%s", error.message);
        return;
    }
    char *json = arena_printf(arena, "%s/report.json", folder);
    char *device = checkup->has_gpu && !checkup->options->simulate ? "--simulate=0" : "--simulate";
    char *words[] = {"/proc/self/exe", "check", "-q", device, "--dir", folder, "-o", json, "--",
                     program,          NULL};
    struct environment environment = environment_inherit(arena);
    struct bytes output;
    int status = helper_run(arena, words, environment_block(&environment), &output);
    judge_self_test(checkup, json, status, output.data);
    struct option_list left = folder_entries(arena, folder);
    EACH (path, left)
        unlink(*path);
    rmdir(folder);
}

int doctor_main(struct invocation *invocation)
{
    const struct options *options = &invocation->options;
    struct error error;
    if (invocation->operands.count > 1)
        return refuse("doctor takes one program, without its arguments");
    if (!check_color(options->color, &error))
        return give_up(&error);
    struct checkup checkup = {
        .arena = &invocation->arena,
        .options = options,
        .page = {.out = stdout,
                 .arena = &invocation->arena,
                 .color = wants_color(options, STDOUT_FILENO)},
    };
    examine_machine(&checkup);
    examine_variables(&checkup);
    EACH (name, invocation->operands)
        examine_program(&checkup, *name);
    const char *program = invocation->operands.count ? invocation->operands.items[0] : "python3";
    if (starts_with(base_name(program), "python"))
        examine_pools(&checkup, program);
    self_test(&checkup);
    unsigned broken = checkup.counts[HEALTH_BROKEN];
    new_paragraph(&checkup.page);
    if (broken)
        put_line(&checkup.page, BAD, "cumemtrace: %s to mend.",
                 counted(checkup.arena, broken, "problem"));
    else
        put_line(&checkup.page, GOOD, "cumemtrace: tracing works here%s.",
                 checkup.has_gpu ? "" : ", with --simulate");
    return broken ? STATUS_CANNOT_JUDGE : 0;
}
