const form = document.querySelector("form");

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const error = form.querySelector(".error");
  try {
    const response = await fetch("/signin", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ password: form.elements.password.value }),
    });
    if (response.ok) location.replace("/" + location.hash);
    else error.textContent = (await response.json()).detail;
  } catch {
    error.textContent = "The server does not answer.";
  }
});
// Until now, the browser would have posted the form itself, which the server does not take.
form.querySelector("button").disabled = false;
