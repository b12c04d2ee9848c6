// SPDX-License-Identifier: MIT
/* top on a terminal: scrolling, keys and resizing. */
#include <curses.h>
#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include <profring/profring.h>

#include "cli.h"
#include "top/view.h"

#define MAX_WAIT_MS 60000

/* Cuts the line to the screen, where curses would wrap it. */
static void draw_line(int row, const char *line)
{
	size_t length = strlen(line), used = 0;
	mbstate_t state = { 0 };
	int cells = 0;

	while (used < length) {
		wchar_t wide;
		size_t size =
			mbrtowc(&wide, line + used, length - used, &state);

		if (size > length - used)
			break;
		cells += wcwidth(wide) < 0 ? 1 : wcwidth(wide);
		if (cells > COLS)
			break;
		used += size;
	}
	mvaddnstr(row, 0, line, (int)used);
}

static void draw_bar(int row, const char *text)
{
	draw_line(row, text);
	mvchgat(row, 0, -1, A_REVERSE, 0, NULL);
}

static int body_rows(void)
{
	return LINES > 3 ? LINES - 2 : 1;
}

/* Keeps *@first, the first line of the body to show, within the body. */
static void draw_text(char *text, int *first)
{
	char *line, *title = strsep(&text, "\n"), footer[96];
	int i, lines = 0, rows = body_rows();

	for (line = text; (line = strchr(line, '\n')); line++)
		lines++;
	if (*first > lines - rows)
		*first = lines - rows;
	if (*first < 0)
		*first = 0;

	erase();
	for (i = 0; i < lines && i < *first + rows; i++) {
		line = strsep(&text, "\n");
		attrset(strncmp(line, "Stream ", 7) ? A_NORMAL : A_BOLD);
		if (i >= *first)
			draw_line(1 + i - *first, line);
	}
	attrset(A_NORMAL);
	snprintf(footer, sizeof(footer),
		 lines > rows ? "q quits; arrows scroll: lines %d to %d of %d" :
				"q quits",
		 *first + 1, *first + rows, lines);
	if (LINES > 2)
		draw_bar(LINES - 1, footer);
	draw_bar(0, title);
	refresh();
}

static bool draw(const struct view *view, int *first)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	bool whole;

	if (!out)
		return false;
	view_print(out, view, COLS);
	whole = !ferror(out);
	whole &= !fclose(out);
	if (whole)
		draw_text(text, first);
	free(text);
	return whole;
}

static int scrolled(int first, int key)
{
	switch (key) {
	case KEY_UP:
	case 'k':
		return first - 1;
	case KEY_DOWN:
	case 'j':
		return first + 1;
	case KEY_PPAGE:
		return first - body_rows();
	case KEY_NPAGE:
	case ' ':
		return first + body_rows();
	case KEY_HOME:
		return 0;
	case KEY_END:
		return INT32_MAX / 2;
	default:
		return first;
	}
}

/* Under nohup a lost terminal sends no signal, and getch() would spin. */
static bool terminal_gone(void)
{
	struct pollfd input = { .fd = STDIN_FILENO };

	return poll(&input, 1, 0) > 0;
}

/* Returns null, or else what went wrong. */
static const char *watch(struct view *view, uint64_t count)
{
	const char *error;
	uint64_t next = 0, shown = 0;
	int first = 0, key;

	do {
		uint64_t wait_ms, now = prof_deadline(0);

		if (now >= next) {
			if (count && shown++ == count)
				break;
			error = view_sample(view);
			if (error)
				return error;
			next = prof_deadline(view->interval_ns);
		}
		if (!draw(view, &first))
			return strerror(ENOMEM);
		wait_ms = (next - now) / 1000000 + 1;
		timeout(wait_ms < MAX_WAIT_MS ? (int)wait_ms : MAX_WAIT_MS);
		key = getch();
		first = scrolled(first, key);
	} while (key != 'q' && !terminal_gone());
	return NULL;
}

int screen_run(struct view *view, uint64_t count)
{
	const char *error;
	SCREEN *screen;

	setlocale(LC_CTYPE, "");
	screen = newterm(NULL, stdout, stdin);
	if (!screen)
		return cli_error("the terminal type '%s' is not known: set TERM, or use --batch",
				 getenv("TERM") ?: "");
	cbreak();
	noecho();
	keypad(stdscr, true);
	curs_set(0);
	error = watch(view, count);
	endwin();
	delscreen(screen);
	return error ? cli_error("%s", error) : CLI_OK;
}
