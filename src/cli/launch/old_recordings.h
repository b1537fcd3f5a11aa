/* Keeps the default folder from filling up. */
#ifndef CMT_OLD_RECORDINGS_H
#define CMT_OLD_RECORDINGS_H

/* `run` and `check` give each run a folder of its own there. */
#define RUN_FOLDER_PREFIX "run."

/* Removes the dumps, and the recordings of finished processes, that are older than 7 days. */
void clear_old_recordings(void);

#endif
