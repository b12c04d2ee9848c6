// SPDX-License-Identifier: MIT
/* The command's parsers, and its handling of untrusted text. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/utf8.h"
#include "cli.h"
#include "parse.h"

static uint64_t parsed(int (*parse)(const char *, uint64_t *), const char *text)
{
	uint64_t value = 0;

	assert_int_equal(parse(text, &value), 0);
	return value;
}

static void numbers_are_whole_and_unsigned(void **state)
{
	uint64_t value;

	assert_int_equal(parsed(parse_number, "010"), 10);
	assert_int_equal(parsed(parse_number, "0xffffffff"), UINT32_MAX);
	assert_int_equal(parse_number("-1", &value), -EINVAL);
	assert_int_equal(parse_number("", &value), -EINVAL);
	assert_int_equal(parse_number("0x", &value), -EINVAL);
	assert_int_equal(parse_number("1.5", &value), -EINVAL);
	assert_int_equal(parse_number("18446744073709551616", &value), -ERANGE);
}

static void sizes_take_every_spelling_of_a_unit(void **state)
{
	uint64_t value;

	assert_int_equal(parsed(prof_parse_size, "4096"), 4096);
	assert_int_equal(parsed(prof_parse_size, "4k"), 4096);
	assert_int_equal(parsed(prof_parse_size, "4KiB"), 4096);
	assert_int_equal(parsed(prof_parse_size, "1.5MB"), 3 << 19);
	assert_int_equal(parsed(prof_parse_size, "2G"), 2ULL << 30);
	assert_int_equal(parsed(prof_parse_size, "4 KiB"), 4096);
	assert_int_equal(parsed(prof_parse_size, " 4\tKi \r\n"), 4096);
	assert_int_equal(parsed(prof_parse_size, "4\u00a0kB"), 4096);
	assert_int_equal(parsed(prof_parse_size, "4096 bytes"), 4096);
	assert_int_equal(parsed(prof_parse_size, "2 Megabytes"), 2 << 20);
	assert_int_equal(parsed(prof_parse_size, ".5 G"), 1 << 29);
	assert_int_equal(prof_parse_size("4 096", &value), -EINVAL);
	assert_int_equal(prof_parse_size("1,5G", &value), -EINVAL);
	assert_int_equal(prof_parse_size("10 min", &value), -EINVAL);
	assert_int_equal(prof_parse_size(" ", &value), -EINVAL);
	assert_int_equal(prof_parse_size("1.5", &value), -EINVAL);
	assert_int_equal(prof_parse_size("4KK", &value), -EINVAL);
	assert_int_equal(prof_parse_size("K", &value), -EINVAL);
	assert_int_equal(prof_parse_size("16777216T", &value), -ERANGE);
}

static void times_need_a_unit(void **state)
{
	uint64_t value;

	assert_int_equal(parsed(prof_parse_time, "0"), 0);
	assert_int_equal(parsed(prof_parse_time, "50us"), 50000);
	assert_int_equal(parsed(prof_parse_time, "0.25ms"), 250000);
	assert_int_equal(parsed(prof_parse_time, "2s"), 2000000000);
	assert_int_equal(parsed(prof_parse_time, " 0 "), 0);
	assert_int_equal(parsed(prof_parse_time, "50 \u00b5s"), 50000);
	assert_int_equal(parsed(prof_parse_time, "50\u202f\u03bcs"), 50000);
	assert_int_equal(parsed(prof_parse_time, "10 MS"), 10000000);
	assert_int_equal(parsed(prof_parse_time, ".5 sec"), 500000000);
	assert_int_equal(parsed(prof_parse_time, "2 Minutes"), 120000000000);
	assert_int_equal(parsed(prof_parse_time, "1m30s"), 90000000000);
	assert_int_equal(parsed(prof_parse_time, "1 d 1 h"), 90000000000000);
	value = 7;
	assert_int_equal(prof_parse_time("1m30", &value), -EINVAL);
	assert_int_equal(prof_parse_time("1s 1s", &value), -EINVAL);
	assert_int_equal(prof_parse_time("1s 0", &value), -EINVAL);
	assert_int_equal(prof_parse_time("213503d 24h", &value), -ERANGE);
	assert_int_equal(value, 7);
	/* --rotate takes both, and this is a size. */
	assert_int_equal(prof_parse_time("10M", &value), -EINVAL);
	assert_int_equal(prof_parse_time("5", &value), -EINVAL);
	assert_int_equal(prof_parse_time("1.s", &value), -EINVAL);
	assert_int_equal(prof_parse_time("99999999999s", &value), -ERANGE);
}

static void terminal_text_holds_no_controls(void **state)
{
	char buf[64];

	prof_text_escape(buf, sizeof(buf), "\033[m\n\xc2\x9b\xc3\xa9\xff",
			 SIZE_MAX);
	assert_string_equal(buf, "\\x1b[m\\x0a\\xc2\\x9b\xc3\xa9\\xff");
	assert_string_equal(prof_text_escape(buf, 3, "z\xc3\xa9", SIZE_MAX),
			    "z");
	assert_string_equal(prof_text_escape(buf, 9, "z\xc3\xa9", 2), "z\\xc3");
}

static void bad_utf8_is_replaced(void **state)
{
	json_t *text = prof_text_json("\"\n\xc0\xaf\xf0\x9f\x98\x80", SIZE_MAX);
	uint32_t code;

	assert_string_equal(json_string_value(text),
			    "\"\n\xef\xbf\xbd\xef\xbf\xbd\xf0\x9f\x98\x80");
	json_decref(text);
	assert_int_equal(prof_utf8_decode("\xed\xa0\x80", 3, &code), 0);
	assert_int_equal(prof_utf8_decode("\xf4\x90\x80\x80", 4, &code), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_whole_and_unsigned),
		cmocka_unit_test(sizes_take_every_spelling_of_a_unit),
		cmocka_unit_test(times_need_a_unit),
		cmocka_unit_test(terminal_text_holds_no_controls),
		cmocka_unit_test(bad_utf8_is_replaced),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
