// SPDX-License-Identifier: MIT
declare module 'crypto';
declare module 'fs';
declare module 'vm';
declare const process: {
	argv: string[];
	stdout: { write(bytes: Uint8Array): void };
};
