profring-report(3)

; SPDX-License-Identifier: MIT

# NAME

profring-report - analyse and export captures from a program

# SYNOPSIS

*#include <profring/report.h>*++
*#include <profring/render.h>*++
*#include <profring/stages.h>*

Compile and link with *pkg-config --cflags --libs profring-report*. Add *jansson*
to look into the JSON.

# DESCRIPTION

These calls do what *profring report*, *profring diff* and *profring export* do, with a _reader_
from *prof_reader_open*(). They never exit, install no signal handler, keep no
state between calls, and write only where they are told to. Numbers have a
decimal point in every locale.

*prof_report_open*(_reader_, _options_, _&report_), *prof_report_close*(_report_)
	Finds what holds across runs. The reader must outlive the report.

*prof_report_print*(_report_, _file_), *prof_report_write_json*(_report_, _file_)
	The report as text, and as the document of *profring report --json*. Each
	analyses the runs as it writes, and after *ENOMEM* has still given the verdict and
	the ledgers. Check _file_ with *ferror*(3) afterwards.

*prof_report_json*(_report_)
	That document, all in memory, which the report owns. Null after a failure.

*prof_report_check*(_reader_)
	Gives *ENODATA*, with the reason, unless every run is here and complete.

*prof_report_html*(_report_, _output_)
	The report as one web page. A report of the ledgers alone gives *EINVAL*.

*prof_diff_open*(_before_, _options_, _after_, _options_, _&diff_), *prof_diff_close*(_diff_)
	Compares two readers by name, or two choices of one reader's runs.

*prof_diff_json*(_diff_), *prof_diff_print*(_diff_, _file_), *prof_diff_html*(_diff_, _output_)
	The comparison, in the forms that a report has.

*prof_diff_check*(_diff_, _percent_)
	Gives *ERANGE* if a name is slower by more than that, beyond the noise, and
	*ENODATA* if that cannot be told.

*prof_export*(_reader_, _format_, _options_, _output_)
	Writes the records in a _format_, such as "perfetto".

*prof_export_format*(_index_)
	The name of each format in turn, and then null.

*prof_export_format_of*(_path_)
	The format that a name such as _run.json.gz_ stands for, or null.

## Options

A *struct prof_report_options* starts with its _size_, and may be left out by
passing null. Its _runs_, _from\_ns_, _to\_ns_, _kind_, _task_ and _function_ choose
as the flags of those names do, and each is zero for all. A report takes only the
runs and times, and in _flags_ *PROF_REPORT_LEDGER*, which leaves out the analyses.
A CSV export takes *PROF_EXPORT_RAW_TEXT* there, as for *--raw-text*. The callback
_note_ hears what the command would say on standard error, such as that records
were lost. Its text may hold names from the capture, so escape it for a terminal.

## Outputs

A *struct prof_output* starts with its _size_. Its _path_ names a file, or for ctf
and npy a folder, which takes the place of what was there only once it is whole.
A capture is replaced only if _flags_ has *PROF_OUTPUT_FORCE*, and one that is
being read never. To write to an open stream, set _file_ and leave _path_ null.

If _draft_ is set, the pointer there holds the unfinished output while there is
one. A signal handler that is about to end the process may pass it to
*prof_draft_discard*(), which removes it. The handler must run on the thread that
is writing.

## Pieces of a report

*prof_text_print*(), *prof_text_escape*(), *prof_text_json*()
	Make untrusted text safe for a terminal, or for JSON.

*prof_count_known*()
	Whether a count can be believed: it is not *PROF_UNKNOWN*, nor any other value over *INT64_MAX*.

*prof_count_json*(), *prof_duration_text*()
	A count, which is null if it is unknown; a time such as "1.25 ms".

*prof_ledger_print_heading*(), *prof_ledger_print*()
	Ledgers as a table.

*prof_ledger_document*(), *prof_ledger_json*()
	The top of a JSON document of ledgers, and one of its runs.

*prof_survey_json*(_survey_), *prof_survey_print_prometheus*(_file_, _survey_)
	What *prof_survey_take*() found, as *profring list* gives it.

*prof_stream_state_name*(), *prof_queue_health_name*(), *prof_device_feature_name*()
	The words for a survey's values; null for one that is out of range.

*prof_device_trouble*(_device_), *prof_stream_trouble*(_stream_)
	Why a survey could not read one, in words.

## Stages

*prof_join_open*(_&join_), *prof_join_add*(_join_, _ring_), *prof_join_close*(_join_)
	Collect the stamps of rings from *prof_latrec_read*(), to join them by sequence.

*prof_join_leg*(_join_, _from_, _to_, _name_)
	Names two stages to be joined, as *profring latrec --leg* does.

*prof_join_print*(_file_, _join_, _histograms_), *prof_join_json*(_join_, _document_)
	The time from stage to stage, as *profring latrec* shows it.

*prof_join_save*(_join_, _stream_, _path_)
	Adds each buffer's stages to a capture, as *profring record --stages* does.

*prof_timings_print*(_file_, _timings_, _histograms_), *prof_timings_json*(_timings_)
	The same tables for timings from elsewhere, such as the probes' maps.

# RETURN VALUE

A call that returns *int* gives 0 or a negative errno, and *prof_last_error*()
gives the failure in words. Beside the errors of reading and writing files:

*EINVAL*
	The request makes no sense, as with a folder to an open stream.

*ENOENT*
	The captures lack the run, kind or collector that was chosen.

*ENOTUNIQ*
	The streams differ in the fields of the kind chosen for csv.

*EEXIST*, *ENOTEMPTY*, *EBUSY*
	The output is a capture, holds other files, or is being written.

*ENOMEM*
	There was too little memory. Nothing is left behind.

# SEE ALSO

*profring*(1), *profring*(3)
