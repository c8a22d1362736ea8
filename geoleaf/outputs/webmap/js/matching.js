// What a search finds: plots by id or by any field book column, and photos or frames by name.

import { rowsWhere } from "./data.js";

const foldedColumns = new WeakMap();

/**
 * The matches of the closest kind that there is: the whole entry, else whole words in it, else any part.
 * So "G1" finds "G1/G5" only if nothing is "G1", and "G10" only if neither is there.
 *
 * Gives a `{ name, values, isImage, rows }` for each column that matches, the ids first. A query such as
 * "Entry: 7" looks in one column.
 */
export function findMatches(trial, survey, query) {
  const sought = folded(query);
  if (!sought) return [];
  const columns = searchedColumns(trial, survey);
  const matches = closestMatches(columns, sought);
  if (matches.length > 0) return matches;
  return columns.flatMap((column) => {
    const name = folded(column.name);
    const entry = sought.startsWith(name) && sought.slice(name.length).match(/^[\s:=]+([^\s:=].*)/)?.[1];
    return entry ? closestMatches([column], entry) : [];
  });
}

function searchedColumns(trial, { images }) {
  const fields = [...trial.fields].map(([name, values]) => ({ name, values, isImage: false }));
  return [
    { name: trial.noun, values: trial.ids, isImage: false },
    ...fields.filter(({ values }) => values === trial.genotypes),
    ...fields.filter(({ values }) => values !== trial.genotypes),
    ...(images ? [{ name: trial.image_noun, values: images.ids, isImage: true }] : []),
  ];
}

function closestMatches(columns, sought) {
  const literal = sought.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  const asWords = new RegExp(`(^|[^\\p{L}\\p{N}])${literal}($|[^\\p{L}\\p{N}])`, "u");
  const tests = [
    (entry) => entry === sought,
    (entry) => asWords.test(entry),
    (entry) => entry.includes(sought),
  ];
  for (const test of tests) {
    const matches = columns
      .map((column) => ({ ...column, rows: rowsWhere(foldedColumn(column.values), test) }))
      .filter(({ rows }) => rows.length > 0);
    if (matches.length > 0) return matches;
  }
  return [];
}

function foldedColumn(values) {
  if (!foldedColumns.has(values)) foldedColumns.set(values, values.map(folded));
  return foldedColumns.get(values);
}

/** Text without case or accents, which are awkward to type on a phone. */
function folded(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();
}
