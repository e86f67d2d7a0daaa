document.addEventListener("input", ({ target }) => {
  const figure = target.closest("figure");
  if (target.type === "range") {
    figure.style.setProperty("--split", `${target.value}%`);
  } else {
    figure.classList.toggle("against-target", target.checked);
  }
});
