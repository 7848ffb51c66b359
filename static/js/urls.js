// The addresses that scripts need. A template hands each one over with the `script_url` macro.

/** The address of a Flask endpoint. `id` takes the place of the 0 that the template gave. */
export function urlFor(endpoint, id) {
  const address = document.querySelector(`meta[name="url:${endpoint}"]`).content;
  return id === undefined ? address : address.replace(/\/0(?=[/.?]|$)/, `/${id}`);
}
