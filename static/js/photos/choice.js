// Which photos of a list are selected. Most of the list may not be on the page, so the choice is kept as rules: one for
// all photos, then exceptions by month, then exceptions by photo. The server reads the same rules.

import { draft, keepDraft } from "../drafts.js";

const nothing = () => ({ all: false, months: {}, photos: {} }); // photos: id to [selected, month]

export class Choice {
  /** The number of photos in each month of the whole list, once that is known. */
  sizes = null;

  /** With `resumed`, it starts from what was last saved under this key. */
  constructor(key, resumed) {
    this.key = key;
    this.rules = (resumed && draft(key)) || nothing();
    this.save();
  }

  hasMonth = (month) => this.rules.months[month] ?? this.rules.all;
  has = (photo, month) => this.rules.photos[photo]?.[0] ?? this.hasMonth(month);
  exceptionsIn = (month) => Object.keys(this.rules.photos).filter((photo) => this.rules.photos[photo][1] === month);

  setAll(selected) {
    this.rules = { ...nothing(), all: selected };
  }

  setMonth(month, selected) {
    for (const photo of this.exceptionsIn(month)) delete this.rules.photos[photo];
    if (selected === this.rules.all) delete this.rules.months[month];
    else this.rules.months[month] = selected;
  }

  setPhoto(photo, month, selected) {
    if (selected === this.hasMonth(month)) delete this.rules.photos[photo];
    else this.rules.photos[photo] = [selected, month];
  }

  countIn(month) {
    const exceptions = this.exceptionsIn(month).length;
    return this.hasMonth(month) ? (this.sizes?.[month] ?? NaN) - exceptions : exceptions;
  }

  /** NaN while it depends on sizes that are not known yet. */
  count() {
    const { all, months, photos } = this.rules;
    if (!this.sizes && (all || Object.keys(months).length)) return NaN;
    const whole = Object.entries(this.sizes ?? {}).filter(([month]) => this.hasMonth(month));
    return whole.reduce((sum, [, size]) => sum + size, 0) + Object.values(photos).reduce((sum, [on]) => sum + (on ? 1 : -1), 0);
  }

  save() {
    keepDraft(this.key, this.count() === 0 ? undefined : this.rules);
  }

  /** The rules as form fields. */
  fields() {
    const { all, months, photos } = this.rules;
    const monthsThatAre = (selected) => Object.keys(months).filter((month) => months[month] === selected).join();
    const photosThatAre = (selected) => asRuns(Object.keys(photos).filter((photo) => photos[photo][0] === selected));
    return { all: all ? "1" : "", months: monthsThatAre(true), not_months: monthsThatAre(false), photos: photosThatAre(true), not_photos: photosThatAre(false) };
  }
}

/** Ascending ids as "3-7,9", which keeps a download's address short. */
function asRuns(ids) {
  const runs = [];
  for (const id of ids.map(Number)) {
    if (runs.at(-1)?.[1] === id - 1) runs.at(-1)[1] = id;
    else runs.push([id, id]);
  }
  return runs.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join();
}
