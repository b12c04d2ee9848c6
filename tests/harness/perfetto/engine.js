// SPDX-License-Identifier: MIT
//
// node engine.js FOLDER: Perfetto's trace processor as a filter, from a stream of
// requests to a stream of replies. FOLDER has it as the web worker of Perfetto's
// page, so this plays the browser.
'use strict';

const fs = require('fs');
const vm = require('vm');

const PIECE = 1 << 20; // the worker's own buffer bounds one message

/** @param {string} name */
const load = name => fs.readFileSync(`${process.argv[2]}/${name}`);

const worker = {
	location: { href: '' },
	/** @param {{data: object}} message */
	onmessage(message) {
		throw new Error(`the worker has not started: ${message}`);
	},
};
const channel = {
	onmessage: worker.onmessage,
	/** @param {Uint8Array} reply */
	postMessage: reply => process.stdout.write(reply.slice()),
};
const browser = {
	self: worker,
	importScripts: () => {},
	XMLHttpRequest: class {
		response = load('trace_processor.wasm');
		open() {}
		send() {}
	},
	console: { log: console.error, warn: console.error, error: console.error },
	crypto: require('crypto').webcrypto,
	// Hidden, so that the worker does not take this for Node.
	process: undefined,
};

vm.compileFunction(load('engine_bundle.js').toString(), Object.keys(browser))(
	...Object.values(browser));

setTimeout(() => {
	const requests = fs.readFileSync(0);

	worker.onmessage({ data: channel });
	for (let at = 0; at < requests.length; at += PIECE)
		channel.onmessage({ data: requests.subarray(at, at + PIECE) });
});
