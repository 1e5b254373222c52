// The worker behind `sleep` in clock.js.

onmessage = ({ data: [id, ms] }) => setTimeout(() => postMessage(id), ms);
