// A classic script, because a module cannot run at all in a page that was opened as a file.

if (location.protocol === "file:") {
  document.getElementById("needs-server")?.removeAttribute("hidden");
  document.getElementById("main")?.remove();
} else {
  import("./page.js").catch((error) => {
    const advice = "Copy the whole folder, to a host that serves .js files as text/javascript.";
    document.getElementById("error")?.append(`The page did not start (${error.message}). ${advice}`);
  });
}
