// Numbers, dates and counts as people read them.

export function formatNumber(value, digits = 0) {
  const rounded = Number(value.toFixed(digits)) || 0;
  return rounded.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

export function formatValue(value, trait) {
  return Number.isNaN(value) ? "" : formatNumber(value * trait.factor, trait.digits) + trait.unit;
}

/** A break or a threshold, with no more digits than it needs and no unit. */
export function formatBreak(value, trait) {
  return Number((value * trait.factor).toPrecision(4)).toLocaleString("en", { maximumFractionDigits: 8 });
}

export function formatLimit(threshold, trait) {
  return `${formatBreak(threshold, trait)}${trait.unit} or ${trait.high_is_bad ? "more" : "less"}`;
}

/** A season that has only days after planting gives "day 70" in place of an ISO date. */
function isDayCount(date) {
  return date.startsWith("day ");
}

export function formatDate(iso, withYear = true) {
  if (!iso) return "";
  if (isDayCount(iso)) return iso;
  const parts = { day: "numeric", month: "short", year: withYear ? "numeric" : undefined, timeZone: "UTC" };
  return new Date(iso).toLocaleDateString("en-GB", parts);
}

export function formatDates(first, last) {
  return last === first ? formatDate(first) : `${formatDate(first)} to ${formatDate(last)}`;
}

export function formatLength(metres) {
  const units = [
    [1000, "km"],
    [1, "m"],
    [0.01, "cm"],
  ];
  const [size, unit] = units.find(([each]) => metres >= each) ?? [0.001, "mm"];
  return `${Number((metres / size).toPrecision(2)).toLocaleString("en")} ${unit}`;
}

export function counted(count, noun) {
  return `${formatNumber(count)} ${count === 1 ? noun : plural(noun)}`;
}

export function plural(noun) {
  return noun.endsWith("ch") ? `${noun}es` : `${noun}s`;
}

export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function classInWords(name) {
  return capitalised(name.replaceAll("_", " "));
}

/** A label in the middle of a sentence. An abbreviation keeps its capitals. */
export function inSentence(label) {
  return label.replace(/^.(?=[a-z])/, (letter) => letter.toLowerCase());
}

export function daysBetween(earlier, later) {
  if (isDayCount(later)) return Number(later.slice(4)) - Number(earlier.slice(4));
  return Math.round((new Date(later) - new Date(earlier)) / 86_400_000);
}
