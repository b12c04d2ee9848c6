// SPDX-License-Identifier: MIT
/* scenes NAME: programs that use spans in the ways that real ones do. */
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <profring/profring.h>
#include <profring/spans.h>

static pthread_barrier_t barrier;
static pthread_key_t key;
static uint64_t request;
static volatile sig_atomic_t ticks;

static pthread_t spawn(void *(*main)(void *))
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256 << 10);
	if (pthread_create(&thread, &attributes, main, NULL))
		errx(1, "cannot start a thread");
	return thread;
}

static void *serve(void *unused)
{
	PROF_SPAN("serve");

	printf("%d\n", gettid());
	pthread_setname_np(pthread_self(), "named late");
	prof_flow_end("take", 7);
	prof_counter("queue", 0);
	prof_async_end(request);
	return NULL;
}

/* Prints its pid, and its worker's id. */
static void basics(void)
{
	PROF_SPAN("main");

	printf("%d\n", getpid());
	prof_thread_name("the <main> \"thread\"");
	request = prof_async_begin("request");
	prof_flow_begin("hand over", 7);
	prof_counter("queue", 1.5);
	pthread_join(spawn(serve), NULL);
	for (int i = 0; i < 3; i++) {
		PROF_SPAN("step");
		PROF_SPAN_AT(2, "detail");

		prof_instant("=tick");
		prof_step();
	}
}

static void misuse(void)
{
	char *name = calloc(1, (1 << 20) + 1);

	prof_span_end();
	prof_async_end(12345);
	prof_instant(NULL);
	prof_span_begin("");
	prof_span_end();
	memset(name, 'x', 1 << 20);
	for (int i = 0; i < 2; i++) {
		name[1 << 19] = (char)('a' + i);
		PROF_SPAN(name);
	}
	free(name);
	prof_span_begin("never ended");
}

static void many_names(void)
{
	char name[32];

	for (int i = 0; i < 1000000; i++) {
		snprintf(name, sizeof(name), "name %d", i);
		PROF_SPAN(name);
	}
}

static void *one_span(void *unused)
{
	PROF_SPAN("one");

	return NULL;
}

static void short_threads(void)
{
	for (int i = 0; i < 10000; i++)
		pthread_join(spawn(one_span), NULL);
}

static void *meet(void *unused)
{
	PROF_SPAN("meet");

	pthread_barrier_wait(&barrier);
	for (int i = 0; i < 10; i++)
		one_span(NULL);
	return NULL;
}

static void live_threads(void)
{
	static pthread_t threads[1000];

	pthread_barrier_init(&barrier, NULL, 1001);
	for (int i = 0; i < 1000; i++)
		threads[i] = spawn(meet);
	prof_step();
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < 1000; i++)
		pthread_join(threads[i], NULL);
}

static void tick(int signal)
{
	PROF_SPAN("handler");

	ticks++;
}

static void tick_often(void (*handler)(int), int microseconds)
{
	const struct itimerval period = { { 0, microseconds },
					  { 0, microseconds } };

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = handler }, NULL);
	setitimer(ITIMER_REAL, &period, NULL);
}

/* The first span of all is a handler's. Prints how many of each there were. */
static void signals(void)
{
	long spans = 0;

	tick_often(tick, 0);
	raise(SIGALRM);
	tick_often(tick, 100);
	for (; ticks < 1000; spans++) {
		PROF_SPAN("loop");

		errno = EDOM;
		prof_counter("spans", (double)spans);
		if (errno != EDOM)
			errx(1, "errno has changed");
		for (int i = 0; i < 8; i++)
			free(strdup(prof_last_error()));
	}
	tick_often(SIG_IGN, 0);
	printf("%d %ld\n", ticks, spans);
}

static void handler_only(void)
{
	tick_often(tick, 0);
	for (int i = 0; i < 200; i++)
		raise(SIGALRM);
}

static void *spin(void *unused)
{
	for (;;)
		one_span(NULL);
	return NULL;
}

static void exit_from_handler(void)
{
	one_span(NULL);
	tick_often(exit, 2000);
	spin(NULL);
}

static void *park(void *unused)
{
	PROF_SPAN("parked");

	prof_thread_name("rank 0");
	pthread_barrier_wait(&barrier);
	for (;;)
		pause();
	return NULL;
}

static void start(struct prof_spans_config config)
{
	sigset_t all, old;

	config.size = sizeof(config);
	config.flags = PROF_SPANS_OVERWRITE;
	if (prof_spans_start_with(&config))
		errx(1, "%s", prof_last_error());
	pthread_barrier_init(&barrier, NULL, 2);
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &old);
	spawn(park);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	pthread_barrier_wait(&barrier);
}

/* The other thread has the only lane. */
static void exit_from_the_shared_lane(void)
{
	start((struct prof_spans_config){ .output = "own", .threads = 1 });
	exit_from_handler();
}

/* Nobody reads the pipe. */
static void dump_stalls(void)
{
	start((struct prof_spans_config){ .keep_bytes = 1 << 20 });
	tick_often(_exit, 100000);
	prof_spans_dump("pipe", 0);
	errx(1, "the dump has ended: %s", prof_last_error());
}

/* Turns the folder over, says so, and waits for its input to end. */
static void hangs_beside_a_busy_thread(void)
{
	start((struct prof_spans_config){ .output = "own",
					  .rotate_bytes = 64 << 10,
					  .folder_bytes = 256 << 10 });
	for (int i = 0; i < 100000; i++) {
		one_span(NULL);
		if (i % 5000 == 0)
			prof_step();
	}
	puts("done");
	fflush(stdout);
	getchar();
}

static void exit_amid_steps(void)
{
	one_span(NULL);
	tick_often(exit, 2000);
	for (;;)
		prof_step();
}

static sigjmp_buf back;

static void jump_back(int signal)
{
	ticks++;
	siglongjmp(back, 1);
}

/* As an interpreter does at each interrupt. */
static void jumps_from_handler(void)
{
	one_span(NULL);
	if (!sigsetjmp(back, 1))
		tick_often(jump_back, 1000);
	while (ticks < 20)
		prof_instant("spin");
	tick_often(SIG_IGN, 0);
	for (int i = 0; i < 200; i++) {
		prof_step();
		PROF_SPAN("after");
	}
}

static void *meet_and_park(void *unused)
{
	PROF_SPAN("parked");

	pthread_barrier_wait(&barrier);
	pause();
	return NULL;
}

static void *meet_and_spin(void *unused)
{
	meet(NULL);
	return spin(NULL);
}

static void exit_while_recording(void)
{
	pthread_barrier_init(&barrier, NULL, 41);
	for (int i = 0; i < 40; i++)
		spawn(i % 20 ? meet_and_park : meet_and_spin);
	pthread_barrier_wait(&barrier);
}

static void in_destructor(void *unused)
{
	prof_span_end();
	one_span(NULL);
}

static void *end_in_destructor(void *unused)
{
	prof_span_begin("until the destructor");
	pthread_setspecific(key, &key);
	return NULL;
}

static void *begin_in_destructor(void *unused)
{
	pthread_setspecific(*(pthread_key_t *)unused, &key);
	return NULL;
}

static void last_words(void)
{
	prof_instant("at exit");
}

static void destructors(void)
{
	pthread_key_t first;
	pthread_t thread;

	atexit(last_words);
	pthread_key_create(&first, (void (*)(void *))(void (*)(void))one_span);
	prof_instant("opened");
	pthread_key_create(&key, in_destructor);
	pthread_join(spawn(end_in_destructor), NULL);
	pthread_create(&thread, NULL, begin_in_destructor, &first);
	pthread_join(thread, NULL);
}

static void crash(void)
{
	pthread_barrier_init(&barrier, NULL, 2);
	spawn(park);
	pthread_barrier_wait(&barrier);
	prof_span_begin("outer");
	prof_span_begin("last name of all");
	raise(SIGKILL);
}

static void forks(void)
{
	PROF_SPAN("parent");

	if (!fork()) {
		execlp("true", "true", NULL);
		_exit(1);
	}
	if (!fork()) {
		one_span(NULL);
		return;
	}
	while (wait(NULL) > 0)
		;
}

static void main_thread_exits(void)
{
	spawn(one_span);
	prof_instant("main");
	pthread_exit(NULL);
}

static void beside_a_device(void)
{
	const struct prof_kind kind = { .name = "dma", .record_size = 8 };
	const struct prof_config config = { .size = sizeof(config),
					    .kinds = &kind,
					    .nr_kinds = 1 };
	struct prof_producer producer;
	struct prof_stream *stream;
	struct prof_queue queue;
	struct prof_lane lane;

	if (prof_stream_open(&config, &stream) ||
	    prof_stream_producer(stream, &producer) ||
	    prof_queue_init(&queue, &producer, 0) ||
	    prof_lane_init(&lane, &queue, 0, 0, 0) ||
	    prof_run_begin(stream, 1, PROF_ALL_KINDS) ||
	    prof_queue_begin(&queue, 1))
		errx(1, "%s", prof_last_error());
	one_span(NULL);
	if (prof_reserve(&lane))
		prof_commit(&lane);
	if (prof_queue_end(&queue, 1) ||
	    prof_stream_close(stream, PROF_FOREVER))
		errx(1, "%s", prof_last_error());
}

static bool one_tid;

/* Stands before the C library's: the kernel would take long to come round. */
pid_t gettid(void)
{
	return one_tid ? 777 : (pid_t)syscall(SYS_gettid);
}

static void *live_as(void *name)
{
	if (!strcmp(name, "given"))
		prof_thread_name(name);
	else
		pthread_setname_np(pthread_self(), name);
	prof_span_begin(name);
	return NULL;
}

static void threads_reuse_an_id(void)
{
	static char *const names[] = { "first", "given", "last" };
	pthread_t thread;

	prof_instant("opened");
	one_tid = true;
	for (int i = 0; i < 3; i++) {
		pthread_create(&thread, NULL, live_as, names[i]);
		pthread_join(thread, NULL);
	}
}

static void one_call(void)
{
	if (prof_spans_start("own.profcap"))
		errx(1, "%s", prof_last_error());
	one_span(NULL);
}

#define SCENE(name)         \
	{                   \
#name, name \
	}

static const struct {
	const char *name;
	void (*play)(void);
} scenes[] = {
	SCENE(basics),
	SCENE(misuse),
	SCENE(many_names),
	SCENE(short_threads),
	SCENE(live_threads),
	SCENE(signals),
	SCENE(handler_only),
	SCENE(exit_from_handler),
	SCENE(destructors),
	SCENE(exit_while_recording),
	SCENE(crash),
	SCENE(forks),
	SCENE(beside_a_device),
	SCENE(main_thread_exits),
	SCENE(one_call),
	SCENE(threads_reuse_an_id),
	SCENE(exit_amid_steps),
	SCENE(jumps_from_handler),
	SCENE(exit_from_the_shared_lane),
	SCENE(dump_stalls),
	SCENE(hangs_beside_a_busy_thread),
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 2 && i < sizeof(scenes) / sizeof(*scenes);
	     i++) {
		if (!strcmp(argv[1], scenes[i].name)) {
			scenes[i].play();
			return 0;
		}
	}
	errx(2, "name a scene");
}
