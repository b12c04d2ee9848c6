// SPDX-License-Identifier: MIT
/* Fields, as a user declares them. */
#include "support/live.h"

struct sample {
	uint64_t start;
	float shape[3];
	char label[12];
};

static void a_field_takes_its_count_from_its_member(void **state)
{
	static const struct prof_field fields[] = {
		PROF_FIELD(struct sample, start, PROF_U64, PROF_ROLE_TIME),
		PROF_FIELD(struct sample, shape, PROF_F32, PROF_ROLE_NONE),
		PROF_FIELD(struct sample, label, PROF_TEXT, PROF_ROLE_NAME),
	};

	assert_int_equal(fields[0].count, 1);
	assert_int_equal(fields[1].count, 3);
	assert_int_equal(fields[2].count, 12);
}

static void each_type_has_the_size_in_its_name(void **state)
{
	for (uint32_t type = PROF_U8; type <= PROF_F64; type++)
		assert_int_equal(8 * prof_type_size(type),
				 strtol(prof_type_name(type) + 1, NULL, 10));
	assert_int_equal(prof_type_size(PROF_TEXT), 1);
	assert_int_equal(prof_type_size(PROF_BYTES), 1);
	assert_int_equal(prof_type_size(PROF_TYPES), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_field_takes_its_count_from_its_member),
		cmocka_unit_test(each_type_has_the_size_in_its_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
