// The kinds of track, by name. Each is a module in this folder, and docs/internals/adding-a-track.md shows how to
// add one. The rest of the page knows no kind: it asks the registry.

/**
 * @typedef {import("../layout.js").Band} Band
 * @typedef {import("../state.js").Picked} Picked
 * @typedef {import("../dom.js").Child} Child
 * @typedef {{name: string, hue: number, note?: string}} Look
 * @typedef {[id: number, events: number, lanes: number, firstRow: number]} SeriesEntry
 * @typedef {Pick<Picked, "series" | "depth" | "begin" | "end">} Spot Where a record is drawn.
 *
 * @typedef {object} Hit What is under the pointer.
 * @property {string} table
 * @property {number} id
 * @property {string} name
 * @property {string} note
 * @property {Partial<Spot>} [spot] If the record is drawn in several places: the one that was hit.
 *
 * @typedef {object} Kind
 * @property {string} name That of its table in SQL, and of its file in src/analysis/lod/kinds/.
 * @property {(arranger: import("../rows.js").Arranger, entries: SeriesEntry[]) => void} arrange
 *   Puts each of its series on a row.
 * @property {(record: import("../api.js").SqlRecord) => Spot} spotOf
 * @property {(picked: Picked, signal: AbortSignal) => Child[]} describe The details of a selected record.
 * @property {(row: import("../rows.js").Row) => number} laneHeight
 * @property {(context: CanvasRenderingContext2D, bands: Band[]) => void} draw
 * @property {(band: Band, x: number, lane: number) => Hit | null} hitAt
 * @property {(key: number, names: any[], series: import("../rows.js").Series) => Look} [look] The name and the colour of a span's key.
 * @property {(band: Band) => {first: number, end: number}} [depths] Those to fetch, if not the lanes in view.
 * @property {(wish: import("../records.js").Wish, extent: import("../records.js").Extent)
 *   => import("../records.js").Records} [makeRecords] For a kind that the page works out by itself.
 * @property {(records: import("../records.js").Records, series: import("../rows.js").Series,
 *   extent: import("../records.js").Extent) => import("../records.js").Records} [expand] Turns what was fetched into what is drawn.
 * @property {(ids: number[]) => import("../panels/profile_views.js").Measure[]} [measures] What flame graphs of
 *   these series can weigh.
 * @property {(area: import("../state.js").Area, ids: number[], signal: AbortSignal)
 *   => Record<string, () => Child>} [areaTabs] The tabs that sum up these series in an area, by their titles.
 * @property {(id: number) => import("../api.js").SqlRecord | undefined} [recordOf] For a table that the page has whole.
 * @property {number} [outlineRank] A folded group shows its series of the highest rank. Without one, never.
 */

/**
 * @typedef {Pick<Kind, "name" | "spotOf" | "describe"> & Pick<Kind, "recordOf">} Selectable
 */

/** @type {Kind[]} A row stacks its series in this order. */
export const kinds = [];

/** @type {Map<string, Selectable>} The tables whose rows can be selected. */
export const selectables = new Map();

/** @param {Kind[]} all @param {Selectable[]} others Tables that have details but no track. */
export function register(all, others) {
  kinds.push(...all);
  for (const one of [...all, ...others]) selectables.set(one.name, one);
}

/** @param {string} kind @param {number | bigint} id */
export const seriesKey = (kind, id) => `${kind}:${id}`;
