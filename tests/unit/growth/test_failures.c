/* What an out-of-memory finding says of a pile. */
#include "scripts.h"

static void walk_finds(struct rig *rig, const char *text, const char *name)
{
    struct rec_name root = {writer_text(&rig->writer, name), NAME_GLOBAL,
                            ledger_python_line(rig->ledger, rig->file, "", 0)};
    rig->walk++;
    rig_hold(rig, text, (struct rec_path){.flags = PATH_PILES, .entries = 100, .names = {root}},
             100);
}

TEST(of_two_names_for_one_pile_the_hint_takes_the_one_that_a_line_adds_to)
{
    for (int is_first = 0; is_first < 2; is_first++) {
        struct rig *rig = rig_open_with_source("for step in steps:\n    x = load()\n"
                                               "    seen.append(x * 2)\n");
        for (int step = 0; step < 100; step++) {
            rig_temporary(rig, 2, 64);
            rig_alloc(rig, 3, 1 << 20);
        }
        for (int walk = 0; walk < 2; walk++)
            walk_finds(rig, walk == is_first ? "alias[*]" : "seen[*]",
                       walk == is_first ? "alias" : "seen");
        struct failed_alloc failure = {
            .request.size = 1 << 20, .free_bytes = 1, .total_bytes = 100 << 20};
        rig_fail(rig, 3, &failure);
        assert_true(rig_report(rig));
        const char *hint = "no failure";
        EACH (finding, rig->report.findings)
            hint = finding->oom ? finding->hint : hint;
        assert_string_equal(hint, "at script.py:3, keep a number or a copy on the host instead, "
                                  "or remove the old entries");
        rig_close(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(of_two_names_for_one_pile_the_hint_takes_the_one_that_a_line_adds_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
