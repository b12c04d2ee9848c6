// SPDX-License-Identifier: MIT
/* Which stream is slower than the others, and in which name? */
#include <math.h>

#include "analysis/tally.h"

#define FEWEST_RUNS 5U /* for their spread to stand for the noise */
#define FEWEST_PEERS 8U /* likewise, of streams */
#define LEAST_LAG 0.02
#define RISK 0.01 /* of naming any stream, if all are alike */

/* The logarithm of its self time in a call. */
static struct estimate estimate_of(const struct share *share)
{
	double count = (double)share->runs, mean;

	if (share->runs >= FEWEST_RUNS) {
		mean = share->log_sum / count;
		return (struct estimate){
			mean,
			fmax(share->log_squares / count - mean * mean, 0) /
				(count - 1),
			count - 1
		};
	}
	count = (double)share->count;
	mean = fmax(share->sum / count, 1);
	if (share->count < 2)
		return (struct estimate){ .mean = log(mean) };
	return (struct estimate){
		log(mean),
		fmax(share->squares / count / (mean * mean) - 1, 0) /
			(count - 1),
		count - 1
	};
}

/*
 * A stream that turns slow part-way has a wide spread for that very reason. The
 * changes from run to run hardly show such a step, but still show a lone spike.
 */
static double own_noise(const struct share *share, const struct estimate *own)
{
	double runs = (double)share->runs;

	if (share->runs < FEWEST_RUNS)
		return own->variance;
	return fmin(own->variance, share->log_steps / (2 * (runs - 1)) / runs);
}

/* What the streams that have a name are like. */
struct peers {
	size_t count;
	double *means; /* in order */
	double noise; /* the variance of a usual stream's mean */
	double freedom;
	double spread; /* the variance between streams, if there are enough */
};

/* @peers->means has room for twice the row's shares. */
static void find_peers(struct peers *peers, const struct name_row *row)
{
	double *scratch = peers->means + row->shares.count, median;

	array_for_each(share, &row->shares) {
		struct estimate estimate;

		if (!(*share)->count)
			continue;
		estimate = estimate_of(*share);
		peers->means[peers->count] = estimate.mean;
		scratch[peers->count++] = estimate.variance;
		peers->freedom += estimate.freedom;
	}
	if (!peers->count)
		return;
	peers->noise = median_of(scratch, peers->count);
	median = median_of(peers->means, peers->count);
	if (peers->count < FEWEST_PEERS)
		return;
	for (size_t i = 0; i < peers->count; i++)
		scratch[i] = peers->means[i];
	peers->spread = pow(deviation_of(scratch, peers->count, median), 2);
	peers->freedom = fmax(peers->freedom, (double)peers->count / 3);
}

static void add_row(json_t **lagging, const struct name_row *row,
		    const struct peers *peers, double risk)
{
	/* The median of the others, for any stream in the slower half. */
	double others = (peers->means[(peers->count - 2) / 2] +
			 peers->means[(peers->count - 1) / 2]) /
			2;
	double bound = student_bound(peers->freedom, risk);

	array_for_each(at, &row->shares) {
		const struct share *share = *at;
		struct estimate own;
		double variance;
		json_t *item;

		if (!share->count)
			continue;
		own = estimate_of(share);
		variance = fmax(fmax(own_noise(share, &own), peers->noise),
				peers->spread) +
			   peers->noise * M_PI_2 / (double)(peers->count - 1);
		if (own.mean - others <=
		    fmax(LEAST_LAG, bound * sqrt(variance)))
			continue;
		item = row_json(row);
		object_merge(&item,
			     json_pack("{sIsfsosososo}", "stream_index",
				       (json_int_t)share->stream, "ratio",
				       exp(own.mean - others), "self_ns",
				       rounded_json(exp(own.mean)), "others_ns",
				       rounded_json(exp(others)), "others",
				       count_json(peers->count - 1),
				       "excess_ns",
				       rounded_json((exp(own.mean) -
						     exp(others)) *
						    (double)share->count)));
		list_add(lagging, item);
	}
}

static bool is_shared(const struct name_row *row)
{
	return row->key.type == ROW_DURATION && !row->repeats &&
	       row->shares.count > 1;
}

json_t *lagging_json(const struct tally *tally)
{
	double *room = calloc(2 * prof_reader_info(tally->reader)->streams + 1,
			      sizeof(*room));
	json_t *lagging = room ? json_array() : NULL;
	size_t tests = 0;

	array_for_each(row, &tally->rows)
		tests += is_shared(*row) ? (*row)->shares.count : 0;
	array_for_each(row, &tally->rows) {
		struct peers peers = { .means = room };

		if (!room || !is_shared(*row))
			continue;
		find_peers(&peers, *row);
		/* Only the slow side counts, which doubles the risk that a bound takes. */
		if (peers.count > 1 && peers.freedom)
			add_row(&lagging, *row, &peers,
				2 * RISK / (double)tests);
	}
	free(room);
	return largest_first(lagging, "excess_ns");
}
