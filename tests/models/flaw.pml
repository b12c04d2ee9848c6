/* SPDX-License-Identifier: MIT */
/*
 * Shared by every model.
 *
 * A model holds the protocol and its broken variants, and the verifier picks
 * one from $FLAW, so it is compiled once. run.sh finds the variants by their
 * definitions, each of which names the property that must then fail.
 */
byte flaw;

inline choose_flaw()
{
	c_code { now.flaw = atoi(getenv("FLAW")); }
}

/* Asserts through a variable, so that the verifier prints its name. */
inline holds(property, condition)
{
	d_step {
		property = (condition);
		assert(property)
	}
}
