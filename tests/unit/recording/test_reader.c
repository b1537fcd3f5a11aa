#include "recording/folder.h"
#include "recording/reader.h"
#include "recording/writer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BLOCKS = 5000
};

static char folder[] = "recordings.XXXXXX", path[PATH_MAX];
static struct writer writer;
static struct recording recording;
static struct error error;

static void put_block(uint32_t slot, uint64_t n)
{
    struct rec_block block = {
        .account = 1, .address = n, .size = n, .serial = n, .time = n, .mark = n, .context = n};
    writer_put(&writer, TABLE_BLOCKS, slot, &block);
}

static void write_blocks(int descriptor)
{
    assert_true(writer_open(&writer, descriptor, path));
    writer_append(&writer, TABLE_ACCOUNTS,
                  &(struct rec_account){.call = writer_text(&writer, "cuMemAlloc")});
    for (uint64_t n = 1; n <= BLOCKS; n++)
        put_block(writer_add(&writer, TABLE_BLOCKS, 1), n);
}

static void assert_refused(const void *bytes, size_t size, const char *cause)
{
    assert_false(recording_parse(&recording, "x.cmt", bytes, size, &error));
    assert_non_null(strstr(error.message, cause));
}

static void what_is_written_is_read(void **state)
{
    (void)state;
    write_blocks(folder_create_recording(folder, "prog", 1, path));
    assert_true(recording_open(&recording, path, &error));
    assert_int_equal(recording.state, STATE_RUNNING);
    assert_int_equal(recording.blocks.count, BLOCKS + 1);
    assert_int_equal(recording.blocks.items[BLOCKS].size, BLOCKS);
    assert_string_equal(recording_text(&recording, recording.accounts.items[1].call), "cuMemAlloc");
    recording_close(&recording);
    writer_close(&writer);
    unlink(path);
}

static void bad_files_are_refused_with_the_cause(void **state)
{
    (void)state;
    write_blocks(-1);
    struct rec_header *copy = writer_copy(&writer);
    size_t size = copy->size;
    assert_refused(copy, 0, "is empty");
    for (size_t cut = 1; cut < size; cut += 997)
        assert_refused(copy, cut, "is truncated");
    ((struct rec_chunk *)((char *)copy + REC_HEADER_SIZE))->capacity = UINT32_MAX;
    assert_refused(copy, size, "is damaged at byte 1024");
    copy->version++;
    assert_refused(copy, size, "from a newer cumemtrace");
    copy->magic[0] = '#';
    assert_refused(copy, size, "is not a cumemtrace recording");
    munmap(copy, size);
    writer_close(&writer);
}

static void a_reference_out_of_range_is_damage(void **state)
{
    (void)state;
    write_blocks(-1);
    writer_put(&writer, TABLE_BLOCKS, 7, &(struct rec_block){.account = 99});
    struct rec_header *copy = writer_copy(&writer);
    assert_true(recording_parse(&recording, "x.cmt", copy, copy->size, &error));
    assert_int_equal(recording.damage, 1);
    assert_int_equal(recording.blocks.items[7].account, 0);
    recording_close(&recording);
    munmap(copy, copy->size);
    writer_close(&writer);
}

/* Appends a chunk of two records, of which the second begins with these words. */
static void add_chunk(struct rec_header *header, uint32_t table, uint32_t record_size,
                      const uint64_t words[3])
{
    struct rec_chunk *chunk = (void *)((char *)header + header->size);
    *chunk = (struct rec_chunk){table, record_size, 2, 0};
    char *second = (char *)(chunk + 1) + record_size;
    memset(second, 0x55, record_size);
    memcpy(second, words, MIN(record_size, 3 * sizeof *words));
    header->counts[table] = 2;
    header->size += sizeof *chunk + 2 * (size_t)record_size;
}

static void other_versions_records_and_tables_are_read(void **state)
{
    (void)state;
    const uint32_t shorter = offsetof(struct rec_block, serial);
    const uint32_t sizes[] = {shorter, sizeof(struct rec_block) + 64};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct rec_header *header = calloc(1, 1 << 16);
        *header = (struct rec_header){.version = 1, .size = REC_HEADER_SIZE, .ending = END_EXIT};
        memcpy(header->magic, REC_MAGIC, sizeof header->magic);
        add_chunk(header, REC_MAX_TABLES - 1, 40, (uint64_t[]){0, 1, 2});
        add_chunk(header, TABLE_BLOCKS, sizes[i], (uint64_t[]){0, 0x7000, 512});
        assert_true(recording_parse(&recording, "x.cmt", header, header->size, &error));
        assert_int_equal(recording.damage, 0);
        assert_int_equal(recording.blocks.count, 2);
        const struct rec_block *block = &recording.blocks.items[1];
        assert_true(block->address == 0x7000 && block->size == 512);
        assert_int_equal(block->serial, sizes[i] == shorter ? 0 : 0x5555555555555555);
        recording_close(&recording);
        free(header);
    }
}

static _Noreturn void rewrite_forever(int descriptor, int ready)
{
    write_blocks(descriptor);
    close(ready);
    for (uint64_t n = 0;; n++)
        put_block(1 + (uint32_t)(n % 64), n);
}

static void a_live_reader_never_sees_a_torn_record(void **state)
{
    (void)state;
    int ready[2], descriptor = folder_create_recording(folder, "prog", 2, path);
    assert_int_equal(pipe(ready), 0);
    pid_t child = fork();
    if (!child)
        rewrite_forever(descriptor, ready[1]);
    close(descriptor);
    close(ready[1]);
    assert_int_equal(read(ready[0], &descriptor, 1), 0);
    size_t torn = 0, opened = 0;
    for (int round = 0; round < 1000 && recording_open(&recording, path, &error); round++) {
        opened += recording.state == STATE_RUNNING;
        EACH (b, recording.blocks)
            torn += b->address != b->size || b->size != b->serial || b->serial != b->time ||
                    b->time != b->context;
        recording_close(&recording);
    }
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_int_equal(opened, 1000);
    assert_int_equal(torn, 0);
    assert_true(recording_open(&recording, path, &error));
    assert_int_equal(recording.state, STATE_KILLED);
    recording_close(&recording);
    unlink(path);
}

static void files_are_private_and_follow_no_link(void **state)
{
    (void)state;
    char link[PATH_MAX], found[PATH_MAX];
    struct stat status;
    snprintf(link, sizeof link, "%s/prog.3.cmt", folder);
    assert_int_equal(symlink("victim", link), 0);
    close(folder_create_recording(folder, "/bin/prog", 3, path));
    assert_non_null(strstr(path, "/prog.3.2.cmt"));
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & 077, 0);
    assert_int_not_equal(stat(link, &status), 0);
    unlink(link);
    unlink(path);

    snprintf(link, sizeof link, "%s/cumemtrace-%u", folder, geteuid());
    assert_int_equal(symlink(".", link), 0);
    setenv("TMPDIR", folder, 1);
    unsetenv("SLURM_SUBMIT_DIR");
    assert_false(folder_for_recordings(NULL, found, &error));
    assert_non_null(strstr(error.message, "not a private folder"));
    unlink(link);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_written_is_read),
        cmocka_unit_test(bad_files_are_refused_with_the_cause),
        cmocka_unit_test(a_reference_out_of_range_is_damage),
        cmocka_unit_test(other_versions_records_and_tables_are_read),
        cmocka_unit_test(a_live_reader_never_sees_a_torn_record),
        cmocka_unit_test(files_are_private_and_follow_no_link),
    };
    if (!mkdtemp(folder))
        return 1;
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    rmdir(folder);
    return failed;
}
