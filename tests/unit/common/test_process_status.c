#include "common/files/file.h"
#include "common/files/process_status.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static void wait_until_zombie(pid_t pid)
{
    char path[32], text[512];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    while (read_small_file(path, text, sizeof text) && !strstr(text, "zombie"))
        usleep(1000);
}

static void end_child(pid_t child)
{
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

static void a_name_may_look_like_fields(void **state)
{
    (void)state;
    struct process_status status;
    prctl(PR_SET_NAME, "a) Z 7 (b");
    pid_t child = fork();
    if (child == 0)
        _exit(pause());
    bool runs = process_status_read(child, &status);
    end_child(child);
    assert_true(runs);
    assert_string_equal(status.name, "a) Z 7 (b");
    assert_int_equal(status.parent, getpid());
    assert_true(status.start_time > 0);
}

static void a_zombie_has_ended(void **state)
{
    (void)state;
    struct process_status status;
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT);
    assert_false(process_status_read(child, &status));
    assert_int_equal(status.start_time, 0);
    waitpid(child, NULL, 0);
    assert_false(process_status_read(child, &status));
}

static void *sleep_on(void *unused)
{
    pause();
    return unused;
}

static void a_process_outlives_its_main_thread(void **state)
{
    (void)state;
    struct process_status status;
    pid_t child = fork();
    if (child == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, sleep_on, NULL);
        syscall(SYS_exit, 0);
    }
    wait_until_zombie(child);
    bool runs = process_status_read(child, &status);
    end_child(child);
    assert_true(runs);
    assert_int_equal(status.parent, getpid());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_may_look_like_fields),
        cmocka_unit_test(a_zombie_has_ended),
        cmocka_unit_test(a_process_outlives_its_main_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
