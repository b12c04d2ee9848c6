// SPDX-License-Identifier: MIT
/*
 * Programs that treat the library as they would any other: "tenant SCENE". Each
 * has a stream that the environment sends somewhere, and exits 0 if all was well.
 */
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <profring/profring.h>

#define THREADS 3
#define RECORDS 20000
#define FDS 1024
#define PATIENT prof_deadline(30000000000)

#define must(condition)                                                      \
	((condition) ? (void)0 :                                             \
		       errx(1, "line %d: not %s (%s)", __LINE__, #condition, \
			    prof_last_error()))

static struct prof_kind kind = {
	.name = "number",
	.record_size = 8,
	.buffer_size = 1024,
	.policy = PROF_POLICY_BLOCK,
	.budget_ns = 60000000000,
};
static struct prof_config config = { .size = sizeof(config),
				     .kinds = &kind,
				     .nr_kinds = 1,
				     .queues = 1 };
static struct prof_stream *stream;
static struct prof_producer producer;
static struct prof_queue queues[THREADS];
static struct prof_lane lanes[THREADS];
static pthread_t main_thread;
static sem_t recording;
static bool tidy;

static void open_stream(void)
{
	must(!prof_stream_open(&config, &stream));
	must(!prof_stream_producer(stream, &producer));
	for (uint32_t i = 0; i < config.queues; i++) {
		must(!prof_queue_init(&queues[i], &producer, i));
		must(!prof_lane_init(&lanes[i], &queues[i], 0, i, 0));
	}
}

static void close_stream(void)
{
	must(!prof_stream_close(stream, PATIENT));
}

static void begin(uint64_t run)
{
	must(!prof_run_begin(stream, run, PROF_ALL_KINDS));
	for (uint32_t i = 0; i < config.queues; i++)
		must(!prof_queue_begin(&queues[i], run));
}

static void record(struct prof_lane *lane, uint64_t count)
{
	for (uint64_t i = 0; i < count; i++) {
		uint64_t *number = prof_reserve(lane);

		if (number) {
			*number = i;
			prof_commit(lane);
		}
		if (config.mode == PROF_MODE_THREADLESS && !(i % 64))
			prof_stream_step(stream);
	}
}

static struct prof_ledger end(uint64_t run)
{
	struct prof_ledger ledger;

	must(!prof_queue_end(&queues[0], run));
	must(!prof_run_finish(stream, run, PATIENT, &ledger));
	return ledger;
}

static void whole_run(uint64_t run)
{
	begin(run);
	record(&lanes[0], RECORDS);
	must(end(run).verdict == PROF_VERDICT_COMPLETE);
}

static pthread_t start(void *(*run)(void *arg), void *arg)
{
	pthread_t thread;

	must(!pthread_create(&thread, NULL, run, arg));
	return thread;
}

static void wait_for_exit_0(pid_t child)
{
	int status;

	must(waitpid(child, &status, 0) == child && !status);
}

static void *outlive_main(void *unused)
{
	must(!pthread_join(main_thread, NULL));
	usleep(200000); /* a process that was ended too soon has no run 2 */
	whole_run(2);
	return NULL;
}

static void main_leaves(void)
{
	open_stream();
	whole_run(1);
	atexit(close_stream);
	start(outlive_main, NULL);
	pthread_exit(NULL);
}

static void *open_late(void *unused)
{
	must(!pthread_join(main_thread, NULL));
	open_stream();
	whole_run(1);
	whole_run(2);
	atexit(close_stream);
	return NULL;
}

static void main_leaves_first(void)
{
	start(open_late, NULL);
	pthread_exit(NULL);
}

static void *fork_and_leave(void *unused)
{
	pid_t child = fork();

	if (!child) {
		main_thread = pthread_self();
		main_leaves();
	}
	wait_for_exit_0(child);
	return NULL;
}

static void main_leaves_a_child(void)
{
	pthread_join(start(fork_and_leave, NULL), NULL);
}

static void await_sigterm(void)
{
	kill(getpid(), SIGTERM);
	for (;;)
		pause();
}

static void killed_after_main(void)
{
	open_stream();
	atexit(await_sigterm);
	pthread_exit(NULL);
}

static void *open_aside(void *unused)
{
	open_stream();
	return NULL;
}

/* Prints the threads' names, once the thread that opened the stream has gone. */
static void opener_leaves(void)
{
	pthread_join(start(open_aside, NULL), NULL);
	whole_run(1);
	must(!system("grep -hs . /proc/$PPID/task/*/comm | cat"));
	close_stream();
}

static void *record_for_ever(void *lane)
{
	for (;;) {
		record(lane, RECORDS);
		sem_post(&recording);
	}
	return NULL;
}

static void let_threads_record(void)
{
	while (!sem_trywait(&recording))
		;
	for (int i = 0; i < 2 * THREADS; i++)
		sem_wait(&recording);
}

static void exit_while_recording(void)
{
	config.queues = THREADS;
	open_stream();
	begin(1);
	for (int i = 0; i < THREADS; i++)
		start(record_for_ever, &lanes[i]);
	let_threads_record();
	exit(0);
}

static void close_while_recording(void)
{
	config.flags = PROF_STREAM_LINGER;
	atexit(let_threads_record);
	atexit(close_stream);
	exit_while_recording();
}

static void *load_and_unload(void *path)
{
	void *plugin = dlopen(path, RTLD_NOW);
	int (*plugin_start)(bool tidy);

	must(plugin);
	plugin_start = dlsym(plugin, "plugin_start");
	must(!plugin_start(tidy));
	must(!dlclose(plugin));
	must(!dlopen(path, RTLD_NOW | RTLD_NOLOAD));
	return NULL;
}

/* The thread that ends, and the fork, would call any hook that was left. */
static void unloads(void)
{
	pid_t child;

	pthread_join(start(load_and_unload, getenv("PLUGIN")), NULL);
	usleep(50000);
	child = fork();
	if (!child)
		_exit(0);
	wait_for_exit_0(child);
	pthread_exit(NULL);
}

/* How many threads are not asleep, this one among them. */
static size_t awake(void)
{
	size_t count = 0;
	glob_t tasks;

	must(!glob("/proc/self/task/*/stat", 0, NULL, &tasks));
	for (size_t i = 0; i < tasks.gl_pathc; i++) {
		FILE *file = fopen(tasks.gl_pathv[i], "r");
		char state = 'S';

		if (!file)
			continue;
		count += fscanf(file, "%*d (%*[^)]) %c", &state) == 1 &&
			 state != 'S';
		fclose(file);
	}
	globfree(&tasks);
	return count;
}

/*
 * No program can safely take a descriptor that another thread is about to use. So
 * this waits until the library's threads sleep, and a counter of the program's
 * own leaves the keeper no clock pairs to wake the writer with.
 */
static void open_for_mischief(void)
{
	config.tick_hz = 1000000000;
	open_stream();
}

static void await_sleep(void)
{
	size_t spinners = config.wait == PROF_WAIT_SPIN;

	must(!prof_stream_quiesce(stream, PATIENT));
	for (int calm = 0; calm < 3; usleep(1000))
		calm = awake() > 1 + spinners ? 0 : calm + 1;
}

/* A run, with @mischief in the middle of it; and another. */
static void run_through(void (*mischief)(void))
{
	open_for_mischief();
	begin(1);
	record(&lanes[0], RECORDS / 2);
	await_sleep();
	mischief();
	record(&lanes[0], RECORDS / 2);
	must(end(1).verdict == PROF_VERDICT_COMPLETE);
	must(!prof_stream_stop(stream, 0, PATIENT));
	must(!prof_stream_start(stream));
	whole_run(2);
	close_stream();
}

/* The descriptors that the program has made its own, all one file. */
static bool taken[FDS];
static int own;

static void take(int fd)
{
	must(dup2(own, fd) == fd);
	taken[fd] = true;
}

static void make_own_file(void)
{
	int fd = open(".", O_TMPFILE | O_RDWR, 0600);

	must(fd >= 0 && dup2(fd, 0) == 0 && !close(fd));
	must(pwrite(own, "the program's own", 17, 0) == 17);
}

static void check_own_file(void)
{
	struct stat mine, status;

	must(!fstat(own, &mine) && mine.st_size == 17);
	must(!lseek(own, 0, SEEK_CUR));
	for (int fd = 0; fd < FDS; fd++)
		must(!taken[fd] ||
		     (!fstat(fd, &status) && status.st_ino == mine.st_ino));
}

static void close_and_reuse(void)
{
	closefrom(3);
	for (int fd = 3; fd < 64; fd++)
		take(fd);
}

static void closes_all(void)
{
	run_through(close_and_reuse);
	check_own_file();
}

static bool is_open(int fd)
{
	return fcntl(fd, F_GETFD) >= 0;
}

/* The copies keep the drain from waking until all have been replaced. */
static void replace_all(void)
{
	int copies[FDS], count = 0;

	for (int fd = 3; fd < FDS; fd++)
		taken[fd] = is_open(fd);
	for (int fd = 3; fd < FDS; fd++) {
		if (!taken[fd])
			continue;
		copies[count++] = dup(fd);
		take(fd);
	}
	while (count)
		must(!close(copies[--count]));
}

static void replaces_all(void)
{
	run_through(replace_all);
	check_own_file();
}

static int victim;

/* The descriptor of rank @victim, if there is one, becomes the program's. */
static void replace_one(void)
{
	for (int fd = 3, rank = 0; fd < FDS; fd++)
		if (is_open(fd) && rank++ == victim)
			take(fd);
}

/* With a socket that never polls readable, and tells if it is written to. */
static void replaces_each(void)
{
	for (victim = 0; victim < 10; victim++) {
		pid_t child = fork();
		int pair[2];
		char byte;

		if (child) {
			wait_for_exit_0(child);
			continue;
		}
		must(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
		must(dup2(pair[0], 0) == 0 && dup2(pair[1], 1) == 1);
		closefrom(3);
		run_through(replace_one);
		must(recv(1, &byte, 1, MSG_DONTWAIT) < 0 && errno == EAGAIN);
		for (int fd = 0; fd < FDS; fd++)
			must(!taken[fd] || is_open(fd));
		exit(0);
	}
}

static int ignore(void *context, const struct prof_buffer *buffer)
{
	return 0;
}

static struct prof_stream *second;

static void close_and_open_another(void)
{
	struct prof_config other = config;

	closefrom(3);
	other.flags = PROF_STREAM_NO_ENV;
	other.device = "embedded";
	other.output = "second";
	other.collect = ignore;
	must(!prof_stream_open(&other, &second));
}

static void opens_another(void)
{
	run_through(close_and_open_another);
	must(!prof_stream_close(second, PATIENT));
}

static void loses_the_capture(void)
{
	struct prof_info info = { .size = sizeof(info) };
	struct prof_ledger ledger;
	struct stat status;

	open_for_mischief();
	begin(1);
	must(!prof_stream_info(stream, &info));
	await_sleep();
	must(!rename(info.output, "moved"));
	closefrom(3);
	must(open(info.output, O_CREAT | O_WRONLY, 0600) == 3);
	record(&lanes[0], RECORDS);
	ledger = end(1);
	must(ledger.verdict == PROF_VERDICT_LOSSY);
	must(ledger.counts.lost[PROF_LOST_SINK_FAILED] == RECORDS);
	must(prof_stream_close(stream, PATIENT) == -EBADF);
	warnx("%s", prof_last_error());
	must(!fstat(3, &status) && !status.st_size);
}

static void closes_all_and_dies(void)
{
	open_for_mischief();
	await_sleep();
	closefrom(3);
	whole_run(1);
	begin(2);
	record(&lanes[0], RECORDS);
	kill(getpid(), SIGKILL);
}

#define SCENE(name)         \
	{                   \
#name, name \
	}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		SCENE(main_leaves),
		SCENE(main_leaves_first),
		SCENE(main_leaves_a_child),
		SCENE(killed_after_main),
		SCENE(opener_leaves),
		SCENE(exit_while_recording),
		SCENE(close_while_recording),
		SCENE(unloads),
		SCENE(closes_all),
		SCENE(replaces_all),
		SCENE(replaces_each),
		SCENE(opens_another),
		SCENE(loses_the_capture),
		SCENE(closes_all_and_dies),
	};

	main_thread = pthread_self();
	sem_init(&recording, 0, 0);
	make_own_file();
	for (int i = 2; i < argc; i++) {
		if (!strcmp(argv[i], "poll"))
			config.wait = PROF_WAIT_POLL;
		else if (!strcmp(argv[i], "tidy"))
			tidy = true;
		else if (!strcmp(argv[i], "spin"))
			config.wait = PROF_WAIT_SPIN;
		else if (!strcmp(argv[i], "threads"))
			config.mode = PROF_MODE_THREADS;
		else if (!strcmp(argv[i], "threadless"))
			config.mode = PROF_MODE_THREADLESS;
	}
	for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (argc > 1 && !strcmp(argv[1], scenes[i].name)) {
			scenes[i].play();
			return 0;
		}
	}
	errx(2, "usage: tenant SCENE [poll|spin] [threads|threadless] [tidy]");
}
