// plainjob on SQLite, or graphile-worker under tests/postgres/with-server, doing the work of
// queue.cpp: calls of 1 KB, with every commit synced.

import {randomBytes} from 'node:crypto';
import {mkdtempSync, rmSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {setTimeout} from 'node:timers/promises';

const BATCH = 256;
const body = randomBytes(460).toString('hex');

/** @param {number} count @returns {{call: number, body: string}[][]} */
const batchesOf = count => Array.from({length: count}, (_, batch) =>
  Array.from({length: BATCH}, (_, n) => ({call: batch * BATCH + n, body})));

/** @param {string} name @param {number} calls @param {number} began */
const report = (name, calls, began) =>
  console.log(`${name}: ${(calls / (Date.now() - began) * 1000).toFixed(0)}/s`);

async function plainjob() {
  const {better, defineQueue} = await import('plainjob');
  const {default: Database} = await import('better-sqlite3');
  const folder = mkdtempSync(`${tmpdir()}/plainjob-`);
  const db = new Database(`${folder}/queue.db`);
  const queue = defineQueue({connection: better(db)});
  db.pragma('synchronous = FULL');
  const batches = batchesOf(200), began = Date.now();
  for (const batch of batches) queue.addMany('tool', batch);
  report('plainjob enqueue, 256 at a time', batches.length * BATCH, began);
  queue.close();
  rmSync(folder, {recursive: true});
}

/** @param {string} connectionString @param {'succeeding' | 'parked'} ending */
async function graphile(connectionString, ending) {
  const {Logger, makeWorkerUtils, run} = await import('graphile-worker');
  const shared = {connectionString, logger: new Logger(() => () => {})};
  const utils = await makeWorkerUtils(shared);
  await utils.migrate();
  const sql = text => utils.withPgClient(client => client.query(text));
  const batches = batchesOf(80);
  for (const batch of batches) {
    await utils.addJobs(batch.map(payload => ({identifier: 'tool', payload, maxAttempts: 1})));
  }
  await sql('ANALYZE');

  let left = batches.length * BATCH;
  const tool = () => {
    --left;
    if (ending === 'parked') throw new Error('The amount is not positive');
  };
  // It claims and writes in batches only when it is told to.
  const batching = {localQueue: {size: 512}, completeJobBatchDelay: 0, failJobBatchDelay: 0};
  const began = Date.now();
  const runner = await run({...shared, taskList: {tool}, noHandleSignals: true,
                            preset: {worker: {concurrentJobs: 24, ...batching}}});
  const inHand = 'SELECT 1 FROM graphile_worker.jobs WHERE locked_by IS NOT NULL LIMIT 1';
  while (left > 0 || (await sql(inHand)).rowCount > 0) await setTimeout(3);
  report(`graphile-worker drain, ${ending}`, batches.length * BATCH, began);
  await runner.stop();
  await utils.release();
}

const port = process.env.SCRATCH_PG_PORT;
if (port === undefined) await plainjob();
for (const ending of port === undefined ? [] : ['succeeding', 'parked']) {
  await graphile(`postgresql://test:s3cret-pw@127.0.0.1:${port}/postgres`, ending);
}
