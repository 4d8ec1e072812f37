// For npm: under Wine 8, a socket with TCP keep-alive cannot connect.
process.binding("tcp_wrap").TCP.prototype.setKeepAlive = () => 0;
